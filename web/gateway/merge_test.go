package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hongbao/envelope"
	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

const crowd = 60

// claimAtOnce has a crowd of guests claim together.
func claimAtOnce(r *rig, t *testing.T, id string, claim func(int) api.ClaimRequest) ([]api.Result, []error) {
	results, errs := make([]api.Result, crowd), make([]error, crowd)
	var guests sync.WaitGroup
	for i := range crowd {
		guests.Go(func() { results[i], errs[i] = r.guest.Claim(t.Context(), id, claim(i)) })
	}
	guests.Wait()
	return results, errs
}

func TestMergedClaimsKeepTheirOwnNamesAndErrors(t *testing.T) {
	url := testbed.Replicas(t, cluster.ReplicaOptions{
		Count: 1, ZK: testbed.Builtin(t).Addr(), Token: testToken, Lab: true,
	}).URLs()[0]
	r := rigFor(t, []api.Replica{{Name: "r1", URL: url}})
	var calls atomic.Int64
	r.gateway.failover.onTry = func(error) { calls.Add(1) }
	for strategy, work := range map[string]int64{envelope.Batched: 40, "cas": 0} {
		terms := api.Terms{Amount: "100", Shares: crowd, Passphrase: "open", Strategy: strategy, WorkMillis: work}
		sent, err := r.operator.Create(t.Context(), terms, "")
		testbed.Need(t, err)
		calls.Store(0)
		results, errs := claimAtOnce(r, t, sent.ID, func(i int) api.ClaimRequest {
			user := fmt.Sprint("u", i)
			return []api.ClaimRequest{
				{User: user, Name: "<" + user, Passphrase: "open"}, {User: user, Passphrase: "shut"},
				{Passphrase: "open"},
			}[i%3]
		})
		for i, result := range results {
			user, want := fmt.Sprint("u", i), []api.Code{"", api.WrongPassphrase, api.Invalid}[i%3]
			if api.CodeOf(errs[i]) != want || want == "" && (result.User != user || result.Name != "<"+user) {
				t.Errorf("under %s, guest %d heard %+v, %v", strategy, i, result, errs[i])
			}
		}
		if strategy == envelope.Batched && calls.Load() > crowd*3/4 {
			t.Errorf("%d claims took %d calls", crowd, calls.Load())
		}
		if after, err := r.operator.Envelope(t.Context(), sent.ID); after.Claimed != crowd/3 {
			t.Errorf("under %s, %d were paid, %v", strategy, after.Claimed, err)
		}
	}
}

func TestAMergedClaimHearsBusyOnlyIfEveryCallThatCarriedItDid(t *testing.T) {
	const dropped, firstRelease = api.Code("dropped"), api.NotFound
	for _, c := range []struct{ first, second, want api.Code }{
		{api.Busy, api.Busy, api.Busy},
		{dropped, api.Busy, api.Unknown},
		{api.Unknown, api.Busy, api.Unknown},
		{dropped, api.Full, api.Unknown},
		{dropped, firstRelease, api.Unknown},
		{api.Busy, firstRelease, api.Busy},
		{api.Full, api.Full, api.Busy}, // as it hears when it goes alone after all
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			var tries sync.Map // for each user, how many merged calls have carried them
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				code := api.Busy
				if strings.HasSuffix(r.URL.Path, "/merged") {
					var merged api.MergedRequest
					testbed.Need(t, httpserve.ReadJSON(r, &merged))
					for _, claim := range merged.Claims {
						if _, again := tries.LoadOrStore(claim.User, true); again {
							code = c.second
						} else {
							code = c.first
						}
					}
				} else {
					time.Sleep(2 * maxHeldBack) // so that others gather behind it
				}
				if code == dropped {
					panic(http.ErrAbortHandler)
				}
				httpserve.WriteProblem(w, api.NewProblem(code, "as planned"))
			}))
			defer server.Close()
			r := rigFor(t, []api.Replica{{Name: "r1", URL: server.URL}, {Name: "r2", URL: server.URL}})
			_, errs := claimAtOnce(r, t, "e", func(i int) api.ClaimRequest {
				return api.ClaimRequest{User: fmt.Sprint(i)}
			})
			merged := 0
			for i, err := range errs {
				want := api.Busy
				if _, was := tries.Load(fmt.Sprint(i)); was {
					want, merged = c.want, merged+1
				}
				if api.CodeOf(err) != want {
					t.Errorf("guest %d heard %v, want %s", i, err, want)
				}
			}
			if merged == 0 {
				t.Error("no claim was merged")
			}
		})
	}
}
