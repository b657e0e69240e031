package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"hongbao/web/api"
)

func TestBadTermsNameTheFieldAndTheCure(t *testing.T) {
	b := newBench(t)
	with := func(field string) string { return `{"amount": 10, "shares": 2, ` + field + `}` }
	for body, says := range map[string]string{
		``:                                     `is empty; send one JSON object`,
		" \n":                                  `is empty; send one JSON object`,
		`amount=10&shares=2`:                   `one JSON object, with fields among amount, shares`,
		`[]`:                                   `one JSON object`,
		`"10"`:                                 `one JSON object`,
		`{"amount": 10, "shares`:               `one JSON object`,
		`{amount: 10}`:                         `double quotes`,
		`{“amount”: 10}`:                       `double quotes`,
		`{"amount": 88,80}`:                    `one JSON object`,
		with(``):                               `one JSON object`,
		with(`"min": 1} {`):                    `more after the object`,
		with(`"sender": "` + "\xc0\xee" + `"`): `send it as UTF-8`,

		`null`:                             `amount: no amount given`,
		`{"shares": 2}`:                    `amount: no amount given`,
		`{"amount": 10}`:                   `shares: must be a whole number from 1`,
		`{"amount": "1,000", "shares": 2}`: `amount: "1,000" is ambiguous`,
		`{"amount": 0.001, "shares": 2}`:   `amount: "0.001" has a fraction of a cent`,
		`{"amount": -5, "shares": 2}`:      `amount: "-5" is negative`,
		`{"amount": 0, "shares": 2}`:       `amount: must be at least 0.01`,
		`{"amount": [10], "shares": 2}`:    `amount: "[10]" is not an amount`,
		`{"amount": 0.10, "shares": 15}`:   `send at least 0.15`,
		`{"amount": 10, "shares": "2"}`:    `shares: needs a whole number`,
		`{"amount": 10, "shares": 2.5}`:    `shares: needs a whole number`,
		`{"amount": 10, "shares": 8.0}`:    `no quotes, point or exponent`,
		`{"amount": 10, "shares": 1e1}`:    `shares: needs a whole number`,
		`{"amount": 10, "shares": -1}`:     `shares: must be a whole number from 1`,
		`{"shares": 99999999999999999999}`: `shares: needs a whole number`,
		with(`"max": 4.99`):                `amount: 10.00 is too much for 2 shares of at most 4.99`,
		with(`"min": "five"`):              `min: "five" is not an amount`,
		with(`"max": 0`):                   `max: must be at least 0.01`,
		with(`"split": "random"`):          `use fair, double-mean or equal`,
		with(`"listed": "yes"`):            `listed: needs true or false`,
		with(`"passphrase": 8888`):         `passphrase: needs a string`,
		with(`"ttl_seconds": "1h"`):        `ttl_seconds: needs a whole number`,
		with(`"ttl_seconds": 0`):           `ttl_seconds: must be from 1`,
		with(`"greeting": "a\nb"`):         `greeting: has a control character`,
		with(`"work_ms": 5`):               `work_ms: needs a replica in lab mode`,
		with(`"strategy": "none"`):         `start the replica with --lab`,
		with(`"greting": "hi"`): `"greting" is not a field of this request; ` +
			`the fields are amount, shares`,
		with(`"` + strings.Repeat("x", 5000) + `": 1`): `is not a field`,
	} {
		if err := b.curl("POST /api/envelopes", body).problem; api.CodeOf(err) != api.Invalid ||
			!strings.Contains(err.Error(), says) {
			t.Errorf("%.80q gave %v, want %q", body, err, says)
		}
	}
	if list, err := b.clients[0].Envelopes(t.Context(), "", 0); err != nil || len(list.Envelopes) > 0 {
		t.Errorf("bad terms left %+v, %v", list, err)
	}
}

func TestBadClaimsAndQueriesNameTheFieldAndTheCure(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "10", Shares: 2})
	for _, c := range []struct{ call, body, says string }{
		{"POST @/claims", `user=u1`, `fields among user, name, passphrase`},
		{"POST @/claims", `{"name": "Li"}`, `user: is required`},
		{"POST @/claims", `{"user": 42}`, `user: needs a string, in double quotes`},
		{"POST @/claims", `{"user": {"id": "u1"}}`, `user: needs a string`},
		{"POST @/claims", `{"user_id": "u1"}`, `"user_id" is not a field`},
		{"POST @/claims", `{"user": "u\u0000"}`, `user: has a control character`},
		{"POST @/claims", `{"user": "u1"} thanks`, `more after the object`},
		{"POST @/claims", `{"user": "u1"}{"user": "u2"}`, `more after the object`},
		{"POST @/claims/batch", `{"users": []}`, `users: is required`},
		{"POST @/claims/batch", `{"users": "u1,u2"}`, `users: needs a list`},
		{"POST @/claims/batch", `{"users": ["u1", 2]}`, `users: needs a string`},
		{"POST @/claims/batch", `{"users": ["u1", null]}`, `users[1]: is required`},
		{"GET @/claims?limit=0", ``, `limit: must be a whole number from 1 to 10000`},
		{"GET @/claims?limit=ten", ``, `limit: must be`},
		{"GET @/claims?cursor=-1", ``, `cursor: is not one of this list's`},
		{"GET @/claims?cursor=" + id, ``, `cursor: is not`},
		{"GET @/claims?usr=u1", ``, `"usr" is not a parameter of this call; use cursor, limit, user`},
		{"GET @/claims?user=100%", ``, `percent-encode`},
		{"GET @/claims?user=u1&user=u2", ``, `user: is given 2 times`},
		{"GET @/claims?user=%ff", ``, `user: is not valid UTF-8`},
		{"GET /api/envelopes?cursor=100", ``, `cursor: is not`},
	} {
		err := b.curl(strings.Replace(c.call, "@", "/api/envelopes/"+id, 1), c.body).problem
		if api.CodeOf(err) != api.Invalid || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s %s gave %v, want %q", c.call, c.body, err, c.says)
		}
	}
	if view := b.view(1, id); view.Claimed != 0 {
		t.Errorf("a bad request was paid: %+v", view)
	}
}

func TestABodyIsReadAsEditorsSaveIt(t *testing.T) {
	b := newBench(t)
	for _, body := range []string{
		"\uFEFF{\r\n\t\"amount\": 88.80,\r\n\t\"shares\": 8\r\n}\r\n\r\n", ` {"amount": 8.88E1, "shares": 8} `,
		`{"amount": "\uffe5８８。８", "shares": 8, "min": null, "max": "", "ttl_seconds": null, "split": ""}`,
	} {
		if view := b.created(b.curl("POST /api/envelopes", body, "Content-Type: text/plain"),
			http.StatusCreated); view.TotalCents != 8880 {
			t.Errorf("%q made %+v", body, view)
		}
	}
}

func TestEachLimitAdmitsItsValueAndNamesItPastThat(t *testing.T) {
	b := newBench(t)
	claims := "/api/envelopes/" + b.send(api.Terms{Amount: "1000", Shares: 10_000}) + "/claims"
	text := func(format, unit string) func(int) string {
		return func(n int) string { return fmt.Sprintf(format, strings.Repeat(unit, n)) }
	}
	number := func(format string) func(int) string { return func(n int) string { return fmt.Sprintf(format, n) } }
	longUsers := func(n int) string {
		users := make([]string, n)
		for i := range users {
			users[i] = fmt.Sprintf(`"%064d"`, i)
		}
		return `{"users": [` + strings.Join(users, ",") + `]}`
	}
	for _, c := range []struct {
		call  string
		body  func(int) string
		limit int
		code  api.Code
		says  string
	}{
		{"/api/envelopes", number(`{"amount": 10000000000000.0%d, "shares": 1}`), 0, api.Invalid,
			"over the limit of 10000000000000.00 yuan"},
		{"/api/envelopes", number(`{"amount": 1e6, "shares": %d}`), 20_000_000, api.Invalid,
			"shares: must be a whole number from 1 to 20000000"},
		{"/api/envelopes", number(`{"amount": 1, "shares": 1, "ttl_seconds": %d}`), 315_360_000, api.Invalid,
			"ttl_seconds: must be from 1 to 315360000"},
		{"/api/envelopes", text(`{"amount": 1, "shares": 1, "sender": "%s"}`, "王"), 32, api.Invalid,
			"sender: is 33 characters long and the limit is 32"},
		{"/api/envelopes", text(`{"amount": 1, "shares": 1, "greeting": "%s"}`, "🧧"), 100, api.Invalid,
			"greeting: is 101 characters"},
		{"/api/envelopes", text(`{"amount": 1, "shares": 1, "passphrase": "%s"}`, "福"), 100, api.Invalid,
			"passphrase: is 101 characters"},
		{claims, text(`{"user": "%s"}`, "u"), 64, api.Invalid, "user: is 65 bytes long and the limit is 64"},
		{claims, text(`{"user": "u", "name": "%s"}`, "🧧"), 32, api.Invalid, "name: is 33 characters"},
		{claims, text(`{"user": "u", "name": "%s"}`, "👨‍👩‍👧‍👦"), 32, api.Invalid, "name: is 33 characters"},
		{claims, text(`{"user": "u"%s}`, " "), 32<<10 - len(`{"user": "u"}`), api.TooLarge, "limit of 32 KiB"},
		{claims + "/batch", text(`{"users": ["u"]%s}`, " "), 1<<20 - len(`{"users": ["u"]}`), api.TooLarge,
			"limit of 1 MiB; send less at a time (413"},
		{claims + "/batch", longUsers, 5000, api.TooLarge, "users: 5001 are over the limit of 5000"},
	} {
		b.ok(b.curl("POST "+c.call, c.body(c.limit)).problem)
		b.refused(b.curl("POST "+c.call, c.body(c.limit+1)).problem, c.code, c.says)
	}
	for _, list := range []string{claims, "/api/envelopes"} {
		b.refused(b.curl("GET "+list+"?limit=10001", "").problem, api.Invalid,
			"limit: must be a whole number from 1 to 10000")
	}
	b.refused(b.curl("POST /api/envelopes", `{"amount": 1000, "shares": 10001, "strategy": "none"}`).problem,
		api.Invalid, "shares: the limit is 10000")
}
