package loadgen_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"

	"hongbao/envelope"
	"hongbao/loadgen"
	"hongbao/web/api"
)

const token = "secret"

// A fake is replicas that share one envelope in memory. It is honest until a test sets a hook.
type fake struct {
	servers []*httptest.Server

	// intercept may answer a request itself, or call next. It runs without the mutex.
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)
	answer    func(*api.Result)
	list      func([]api.Claim) []api.Claim
	pageRows  int // a cap below the limit that was asked for

	mu      sync.Mutex
	terms   envelope.Terms
	fund    envelope.Fund
	claims  []api.Claim
	rowOf   map[string]int
	asked   map[string][]int // the replicas that each user came to
	deleted bool
	random  *rand.Rand
}

func newFake(t testing.TB, replicas int) *fake {
	f := &fake{rowOf: map[string]int{}, asked: map[string][]int{}, random: rand.New(rand.NewPCG(1, 2)),
		pageRows: api.MaxListRows}
	for i := range replicas {
		routes := f.routes(i)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if f.intercept != nil {
				f.intercept(w, r, routes)
			} else {
				routes.ServeHTTP(w, r)
			}
		}))
		t.Cleanup(server.Close)
		f.servers = append(f.servers, server)
	}
	return f
}

// config is a small run: 100.00 among 100, for 110 users.
func (f *fake) config() loadgen.Config {
	c := loadgen.Config{Token: token, Terms: api.Terms{Amount: "100", Shares: 100}, Users: 110, Concurrency: 8, Seed: 7}
	for _, server := range f.servers {
		c.Targets = append(c.Targets, server.URL)
	}
	return c
}

func reply(w http.ResponseWriter, body any) {
	if problem, ok := body.(*api.Problem); ok {
		w.WriteHeader(problem.Status)
	}
	_ = json.NewEncoder(w).Encode(body)
}

func decode[T any](r *http.Request) (body T) {
	_ = json.NewDecoder(r.Body).Decode(&body)
	return body
}

func (f *fake) routes(replica int) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(*http.Request) any) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			reply(w, serve(r))
		})
	}
	handle("/", func(*http.Request) any { return api.NewProblem(api.NotFound, "no such call") })
	handle("GET /readyz", func(*http.Request) any { return api.Health{Status: "ready", Replica: "r"} })
	handle("POST /api/envelopes", func(r *http.Request) any {
		if r.Header.Get("Authorization") != "Bearer "+token {
			return api.NewProblem(api.Unauthorized, "wrong token")
		}
		return f.create(decode[api.Terms](r))
	})
	handle("GET /api/envelopes/e", func(*http.Request) any { return api.NewEnvelope(&f.terms, &f.fund) })
	handle("DELETE /api/envelopes/e", func(*http.Request) any { f.deleted = true; return nil })
	handle("POST /api/envelopes/e/claims", func(r *http.Request) any {
		return f.pay(replica, decode[api.ClaimRequest](r))
	})
	handle("POST /api/envelopes/e/claims/batch", func(r *http.Request) any {
		var batch api.BatchReply
		for _, user := range decode[api.BatchRequest](r).Users {
			batch.Results = append(batch.Results, f.pay(replica, api.ClaimRequest{User: user}))
		}
		return batch
	})
	handle("GET /api/envelopes/e/claims", f.page)
	return mux
}

func (f *fake) create(terms api.Terms) api.Envelope {
	f.terms, _ = terms.Parse()
	f.terms.ID, f.fund = "e", envelope.NewFund(&f.terms)
	return api.NewEnvelope(&f.terms, &f.fund)
}

func (f *fake) pay(replica int, request api.ClaimRequest) api.Result {
	f.asked[request.User] = append(f.asked[request.User], replica)
	result := api.Result{Outcome: envelope.Empty, Claim: api.Claim{User: request.User}}
	if row, paid := f.rowOf[request.User]; paid {
		result = api.Result{Outcome: envelope.Repeat, Claim: f.claims[row]}
	} else if f.fund.State() == envelope.Open {
		claim := envelope.Claim{User: request.User, Name: request.Name, Replica: "r" + strconv.Itoa(replica)}
		f.fund.Pay(&f.terms, f.random, &claim)
		result = api.Result{Outcome: envelope.Won, Claim: new(api.ClaimFormatter).Claim(&claim)}
		f.rowOf[request.User] = len(f.claims)
		f.claims = append(f.claims, result.Claim)
	}
	if f.answer != nil {
		f.answer(&result)
	}
	return result
}

func (f *fake) page(r *http.Request) any {
	claims := f.claims
	if f.list != nil {
		claims = f.list(append([]api.Claim(nil), claims...))
	}
	skip, _ := strconv.Atoi(r.FormValue("cursor"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	end := min(skip+min(limit, f.pageRows), len(claims))
	list := api.ClaimList{Claims: claims[min(skip, end):end]}
	if end < len(claims) {
		list.Next = strconv.Itoa(end)
	}
	return list
}
