package web_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/teller"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/web/api"
)

// rush sends the users at once, to the two replicas by turns.
func (b *bench) rush(id string, users []string) []api.Result {
	results := make([]api.Result, len(users))
	var thumbs sync.WaitGroup
	for i, user := range users {
		thumbs.Go(func() {
			var err error
			if results[i], err = b.clients[i%2].Claim(b.Context(), id, api.ClaimRequest{User: user}); err != nil {
				b.Error(err)
			}
		})
	}
	thumbs.Wait()
	return results
}

// ledger follows the cursor to the end, asking the replicas by turns.
func (b *bench) ledger(id string, limit int) (claims []api.Claim) {
	b.Helper()
	for page, cursor := 0, ""; page == 0 || cursor != ""; page++ {
		list, err := b.clients[page%len(b.clients)].Claims(b.Context(), id, cursor, limit)
		b.ok(err)
		if list.Next != "" && len(list.Claims) != cmp.Or(limit, api.DefaultListRows) ||
			page > 0 && len(list.Claims) == 0 {
			b.Fatalf("a page of %d claims has next %q, with a limit of %d", len(list.Claims), list.Next, limit)
		}
		claims, cursor = append(claims, list.Claims...), list.Next
	}
	return claims
}

func TestThirtyUsersDrainTwentySharesOnApacheZooKeeper(t *testing.T) {
	b := emptyBench(t, testbed.Apache)
	b.addReplica(teller.Options{})
	b.addReplica(teller.Options{})
	id := b.send(api.Terms{Amount: "88.88", Shares: 20})
	b.checkDrained(id, b.rush(id, crowd(1, 30).Users))
}

func TestThirtyUsersDrainTwentyShares(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "88.88", Shares: 20, Split: envelope.Equal}) // so that best luck has ties
	b.checkDrained(id, b.rush(id, crowd(1, 30).Users))
}

func (b *bench) checkDrained(id string, results []api.Result) {
	var told []api.Claim
	var sum envelope.Cents
	for _, result := range results {
		if result.Outcome == envelope.Won {
			told, sum = append(told, result.Claim), sum+result.Cents
		} else if result != (api.Result{Outcome: envelope.Empty, Claim: api.Claim{User: result.User}}) {
			b.Errorf("a loser heard %+v", result)
		}
	}
	slices.SortFunc(told, func(x, y api.Claim) int { return cmp.Compare(x.Seq, y.Seq) })
	if ledger := b.ledger(id, 7); len(told) != 20 || sum != 8888 || !slices.Equal(told, ledger) {
		b.Fatalf("users were told %v, and the ledger has %v", told, ledger)
	}
	best, view := slices.MaxFunc(told, func(x, y api.Claim) int { return cmp.Compare(x.Cents, y.Cents) }), b.view(0, id)
	if view.State != envelope.Drained || view.PaidCents != 8888 || view.RemainingCents != 0 || *view.BestLuck != best ||
		!reflect.DeepEqual(view, b.view(1, id)) {
		b.Errorf("the replicas show %+v and %+v, and the best claim is %+v", view, b.view(1, id), best)
	}
	if again := b.claim(1, id, best.User); again != (api.Result{Outcome: envelope.Repeat, Claim: best}) {
		b.Errorf("after the end %+v heard %+v", best, again)
	}
}

func TestOneUserIsPaidOnceHoweverTheyAsk(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "100", Shares: 50})
	results := b.rush(id, slices.Repeat([]string{"José", "José", " José ", "Jose\u0301"}, 5))
	ledger, won := b.ledger(id, 0), 0
	for _, result := range results {
		if len(ledger) != 1 || result.Claim != ledger[0] {
			t.Fatalf("told %+v, and the ledger has %+v", result, ledger)
		}
		if result.Outcome == envelope.Won {
			won++
		}
	}
	if view := b.view(1, id); won != 1 || view.PaidCents != ledger[0].Cents || view.BestLuck != nil {
		t.Errorf("%d requests won, and the envelope is %+v", won, view)
	}
}

func TestAClaimShowsOnAnotherReplicaAtOnce(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "100", Shares: 50})
	for i, user := range crowd(1, 30).Users {
		won, other := b.claim(i%2, id, user), b.clients[1-i%2]
		list, err := other.Claims(t.Context(), id, fmt.Sprint(i), 0)
		b.ok(err)
		found, err := other.ClaimsOf(t.Context(), id, user)
		if want := []api.Claim{won.Claim}; err != nil || !slices.Equal(list.Claims, want) ||
			!slices.Equal(found, want) {
			t.Fatalf("%+v is listed as %+v and found as %+v, %v", won, list, found, err)
		}
	}
	if found, err := b.clients[0].ClaimsOf(t.Context(), id, "stranger"); len(found) != 0 || err != nil ||
		b.view(0, id).Claimed != 30 {
		t.Errorf("looking for a stranger gave %v, %v", found, err)
	}
}

func TestABatchIsAnsweredInOrderAndRefusedWhole(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "3", Shares: 3})
	_, err := b.clients[0].ClaimBatch(t.Context(), id, api.BatchRequest{Users: []string{"x", " "}})
	b.refused(err, api.Invalid, "users[1]: is required")
	b.claim(1, id, "b")
	var got []string
	for _, result := range b.claimAll(0, id, api.BatchRequest{Users: []string{"a", "b", " a", "c", "d"}}) {
		got = append(got, fmt.Sprint(result.User, " ", result.Outcome, " ", result.Seq))
	}
	if want := []string{"a won 2", "b repeat 1", "a repeat 2", "c won 3", "d empty 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPagesOfAnySizeGiveTheSameLedger(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "1000", Shares: 2000})
	if reply := b.curl("GET /api/envelopes/"+id+"/claims?cursor=&limit=", ""); reply.body != `{"claims":[]}`+"\n" {
		t.Errorf("an empty ledger is %s", reply.body)
	}
	var want []api.Claim
	for i, count := range []int{1, 700, 3, 590, 6} {
		for _, result := range b.claimAll(i%2, id, crowd(len(want), count)) {
			want = append(want, result.Claim)
		}
	}
	for _, limit := range []int{0, 333, 1299, 1300, api.MaxListRows} {
		if got := b.ledger(id, limit); !slices.Equal(got, want) {
			t.Errorf("pages of %d give %d claims, or other ones; want %d", limit, len(got), len(want))
		}
	}
	if list, err := b.clients[0].Claims(t.Context(), id, "9223372036854775807", api.MaxListRows); err != nil ||
		len(list.Claims) != 0 || list.Next != "" {
		t.Errorf("past the end: %+v, %v", list, err)
	}
}

func TestAnExpiredEnvelopeRefundsTheRestOnce(t *testing.T) {
	b := newBench(t)
	var sent api.Envelope
	var early []api.Result
	for ttl := int64(1); len(early) == 0 || early[0].Outcome != envelope.Won; ttl *= 4 {
		// A loaded machine may miss a short deadline.
		var err error
		sent, err = b.clients[0].Create(t.Context(), api.Terms{Amount: "10", Shares: 5, TTLSeconds: &ttl}, "")
		b.ok(err)
		early = b.claimAll(0, sent.ID, crowd(1, 2))
	}
	untouched, err := b.clients[0].Create(t.Context(), api.Terms{Amount: "10", Shares: 5, TTLSeconds: new(int64(1))},
		"")
	b.ok(err)
	time.Sleep(max(time.Until(sent.ExpiresAt), time.Until(untouched.ExpiresAt)))

	for _, late := range b.rush(sent.ID, crowd(3, 6).Users) {
		if late.Outcome != envelope.TooLate {
			t.Errorf("a newcomer heard %+v", late)
		}
	}
	paid := early[0].Cents + early[1].Cents
	for replica := range b.clients {
		view := b.view(replica, sent.ID)
		if view.State != envelope.Expired || view.PaidCents != paid || view.RefundedCents != 1000-paid ||
			view.RemainingCents != 0 ||
			view.BestLuck.Cents != max(early[0].Cents, early[1].Cents) {
			t.Errorf("after paying %s: %+v", paid, view)
		}
		if again := b.claim(replica, sent.ID, "u1"); again.Outcome != envelope.Repeat || again.Claim != early[0].Claim {
			t.Errorf("an early winner heard %+v", again)
		}
		if view := b.view(replica, untouched.ID); view.RefundedCents != 1000 || view.BestLuck != nil {
			t.Errorf("a read alone must refund: %+v", view)
		}
	}
}

func TestAPassphraseOpensTheEnvelopeAndIsNeverShown(t *testing.T) {
	b := newBench(t)
	id := b.send(api.Terms{Amount: "10", Shares: 5, Passphrase: "Café 发财", Listed: true})
	if won, err := b.clients[1].Claim(t.Context(), id,
		api.ClaimRequest{User: "u1", Passphrase: " CAFE\u0301 发财\n"}); err != nil || won.Outcome != envelope.Won {
		t.Fatalf("the right passphrase gave %+v, %v", won, err)
	}
	for _, wrong := range []string{"", "cafe 发财"} {
		for _, user := range []string{"u1", "u2"} {
			_, err := b.clients[1].Claim(t.Context(), id, api.ClaimRequest{User: user, Passphrase: wrong})
			b.refused(err, api.WrongPassphrase, "passphrase: ")
		}
		_, err := b.clients[0].ClaimBatch(t.Context(), id, api.BatchRequest{Users: []string{"u3"}, Passphrase: wrong})
		b.refused(err, api.WrongPassphrase, "(403")
	}
	b.claimAll(0, id, api.BatchRequest{Users: []string{"u4"}, Passphrase: "café 发财"})
	stored, err := b.connect(lockclient.Options{}).Terms(t.Context(), id)
	b.ok(err)
	hash := stored.PassphraseHash
	for _, path := range []string{"", "/" + id} {
		if body := b.curl("GET /api/envelopes"+path, "").body; strings.Contains(body, "发财") ||
			strings.Contains(body, hash) ||
			!strings.Contains(body, `"protected":true`) || !strings.Contains(body, `"claimed":2,`) {
			t.Errorf("got %s", body)
		}
	}
}

func TestOddUsersStayText(t *testing.T) {
	b := newBench(t)
	formulas := []string{"=1+1", "+86 138", "-2", "@SUM(A1)", "'quoted"}
	users := append([]string{"..", ".", "a/b", "../fund", "🧧", "李雷", `"a",b`, "a&limit=1#", "a+b c", "%2F%s",
		"<b>x</b>", `\`, "null"}, formulas...)
	id := b.send(api.Terms{Amount: "100", Shares: int64(len(users))})
	want := [][]string{{"\uFEFFseq", "user", "name", "cents", "yuan", "replica", "at"}}
	for i, user := range users {
		won, err := b.clients[0].Claim(t.Context(), id, api.ClaimRequest{User: user, Name: user + "韩梅梅"})
		b.ok(err)
		found, err := b.clients[1].ClaimsOf(t.Context(), id, user)
		if won.Outcome != envelope.Won || won.User != user || err != nil ||
			!slices.Equal(found, []api.Claim{won.Claim}) {
			t.Errorf("%q was told %+v, and is found as %+v, %v", user, won, found, err)
		}
		if slices.Contains(formulas, user) {
			user = "'" + user
		}
		want = append(want, []string{
			fmt.Sprint(i + 1), user, user + "韩梅梅", fmt.Sprint(int64(won.Cents)), won.Cents.String(), "r1", won.At,
		})
	}
	reply := b.curl("GET /api/envelopes/"+id+"/ledger.csv", "")
	if rows, err := csv.NewReader(strings.NewReader(reply.body)).ReadAll(); err != nil ||
		!reflect.DeepEqual(rows, want) {
		t.Errorf("the CSV has %q, %v; want %q", rows, err, want)
	}
	if body := b.curl("GET /api/envelopes/"+id+"/claims", "").body; strings.Contains(body, "<b>") {
		t.Errorf("a reply has markup: %s", body)
	}
	s := b.connect(lockclient.Options{})
	if nodes, _, err := s.Client().Children(t.Context(), s.EnvelopePath(id)+"/ledger"); err != nil || len(nodes) != 0 {
		t.Errorf("users became the nodes %q, %v", nodes, err)
	}
}

func TestAnEnvelopeDeletedUnderLoadNeverComesBack(t *testing.T) {
	b := newBench(t)
	s := b.connect(lockclient.Options{})
	for range 5 {
		id := b.send(api.Terms{Amount: "1000000", Shares: 10_000_000})
		var users, answered atomic.Int64
		var thumbs sync.WaitGroup
		for thumb := range 6 {
			thumbs.Go(func() {
				var err error
				for ; err == nil; answered.Add(1) {
					_, err = b.clients[thumb%2].ClaimBatch(t.Context(), id, crowd(int(users.Add(50)), 50))
				}
				b.refused(err, api.NotFound, id)
			})
		}
		testbed.Eventually(t, "some pages are sealed", func() bool { return answered.Load() > 30 })
		b.ok(b.clients[0].Delete(t.Context(), id))
		thumbs.Wait()
		for _, client := range b.clients {
			_, err := client.Claim(t.Context(), id, api.ClaimRequest{User: "u50"})
			b.refused(err, api.NotFound, id)
		}
		if ids, _, err := s.Client().Children(t.Context(), "/hongbao/envelopes"); err != nil || len(ids) != 0 {
			t.Fatalf("ZooKeeper still has %v, %v", ids, err)
		}
	}
}
