package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"hongbao/envelope"
	"hongbao/internal/testbed"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// A manner is how a mock replica treats every call.
type manner string

const (
	pays    manner = "pays"
	down    manner = "is down"
	drops   manner = "drops the connection"
	silent  manner = "is frozen"
	busy    manner = "is busy"
	unsure  manner = "doesn't know"
	full    manner = "has no room"
	refuses manner = "finds the call invalid"
)

// mockRig returns a gateway whose replicas have the given manners, and the count of calls that reach them.
func mockRig(t *testing.T, manners ...manner) (*rig, *atomic.Int64) {
	var replicas []api.Replica
	var calls atomic.Int64
	for i, m := range manners {
		name := fmt.Sprint("r", i)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			body, _ := io.ReadAll(r.Body)
			switch m {
			case drops:
				panic(http.ErrAbortHandler)
			case silent:
				<-r.Context().Done()
			case busy, unsure, refuses, full:
				httpserve.WriteProblem(w,
					api.NewProblem(map[manner]api.Code{busy: api.Busy, unsure: api.Unknown, refuses: api.Invalid,
						full: api.Full}[m], "%s %s", name, m))
			default:
				fmt.Fprintf(w, `{"outcome": "won", "replica": %q, "name": %q}`, name, body)
			}
		}))
		t.Cleanup(server.Close)
		if m == down {
			server.Close()
		}
		replicas = append(replicas, api.Replica{Name: name, URL: server.URL})
	}
	return rigFor(t, replicas), &calls
}

const testToken = "the-operator-token"

// A rig is a gateway in this process, and two of its clients.
type rig struct {
	gateway         *Gateway
	guest, operator *api.Client
}

func rigFor(t *testing.T, replicas []api.Replica) *rig {
	g := New(t.Context(), Config{Replicas: func() []api.Replica { return replicas }, Token: func() string {
		return testToken
	}})
	server := httptest.NewServer(g)
	t.Cleanup(func() {
		server.Close()
		g.Close()
	})
	return &rig{g, &api.Client{URL: server.URL}, &api.Client{URL: server.URL, Token: testToken}}
}

// userOfSlotZero is routed to the first replica, however many there are.
func userOfSlotZero() string {
	for i := 0; ; i++ {
		if user := fmt.Sprint("u", i); envelope.SlotOf(user) == 0 {
			return user
		}
	}
}

func TestClaimMovesOnUntilAReplicaAnswers(t *testing.T) {
	for _, c := range []struct {
		manners []manner
		payer   string
		code    api.Code
	}{
		{[]manner{pays, pays}, "r0", ""},
		{[]manner{down, drops, down, pays}, "r3", ""},
		{[]manner{silent, pays}, "r1", ""},
		{[]manner{busy, pays}, "r1", ""},
		{[]manner{unsure, pays}, "r1", ""},
		{[]manner{refuses, pays}, "", api.Invalid},
		{[]manner{down, full, pays}, "", api.Full},
		{nil, "", api.Busy},
		{[]manner{down, down}, "", api.Busy},
		{[]manner{busy, busy, pays}, "", api.Busy}, // an overloaded cluster isn't asked again and again
		// Once a try may have been paid, "busy" would be a lie.
		{[]manner{drops, busy}, "", api.Unknown},
		{[]manner{drops, down}, "", api.Unknown},
		{[]manner{unsure, busy}, "", api.Unknown},
		{[]manner{drops, full}, "", api.Unknown},
		{[]manner{silent, full}, "", api.Unknown},
	} {
		t.Run(fmt.Sprintf("%q", c.manners), func(t *testing.T) {
			t.Parallel()
			r, _ := mockRig(t, c.manners...)
			user := userOfSlotZero()
			result, err := r.guest.Claim(t.Context(), "e", api.ClaimRequest{User: user})
			if api.CodeOf(err) != c.code || result.Replica != c.payer {
				t.Fatalf("got %+v, %v; want payer %q, code %q", result, err, c.payer, c.code)
			}
			if c.payer != "" && !strings.Contains(result.Name, user) {
				t.Errorf("the replica got the body %q", result.Name)
			}
		})
	}
}

func TestClaimsAreRoutedBySlot(t *testing.T) {
	r, _ := mockRig(t, pays, pays, pays)
	for i := range 30 {
		user := fmt.Sprint("user ", i)
		want := r.gateway.Replicas()[envelope.SlotOf(user)%3].Name
		for path, body := range map[string]any{"claims": api.ClaimRequest{User: user},
			"claims/batch": api.BatchRequest{Users: []string{user, "other"}}} {
			var result api.Result
			testbed.Need(t, r.guest.Call(t.Context(), http.MethodPost, "/api/envelopes/e/"+path, body, &result))
			if result.Replica != want {
				t.Errorf("%s of %q went to %s, want %s", path, user, result.Replica, want)
			}
		}
	}
}

func TestCreateIsRepeatedOnlyWithAKey(t *testing.T) {
	for key, want := range map[string]int64{"": 1, "k": 3} {
		r, calls := mockRig(t, drops, down, drops, drops)
		if _, err := r.operator.Create(t.Context(), api.Terms{}, key); api.CodeOf(err) != api.Unknown ||
			calls.Load() != want {
			t.Errorf("with key %q, %d replicas got the call and the caller heard %v; want %d and unknown", key,
				calls.Load(), err, want)
		}
	}
}

func TestOversizedBodyReachesNoReplica(t *testing.T) {
	r, calls := mockRig(t, pays)
	_, err := r.guest.Claim(t.Context(), "e", api.ClaimRequest{User: strings.Repeat("x", api.MaxBodyBytes)})
	if api.CodeOf(err) != api.TooLarge || calls.Load() != 0 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}

func TestReadyWhenAnyReplicaIs(t *testing.T) {
	r, _ := mockRig(t, down, pays)
	if health, err := r.guest.Ready(t.Context()); err != nil || health.Replica != "" {
		t.Errorf("got %+v, %v", health, err)
	}
	r, _ = mockRig(t, down, busy)
	if _, err := r.guest.Ready(t.Context()); api.CodeOf(err) != api.Busy {
		t.Errorf("with no replica ready, got %v", err)
	}
	testbed.Need(t, r.guest.Call(t.Context(), http.MethodGet, "/healthz", nil, nil))
}

// On a connection that it has used before, net/http would send such a call again,
// and report only that the second try found nobody.
func TestACallWithAKeyWhoseReplicaDiesAfterItsCommitIsNotBusy(t *testing.T) {
	for _, path := range []string{"/api/envelopes", "/api/envelopes/e/claims"} {
		var calls atomic.Int64
		server := httptest.NewUnstartedServer(nil)
		server.Config.Handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if calls.Add(1) > 1 && r.Header.Get("Idempotency-Key") == "k" {
				server.Listener.Close()
				panic(http.ErrAbortHandler)
			}
		})
		server.Start()
		t.Cleanup(server.Close)
		r := rigFor(t, []api.Replica{{Name: "r1", URL: server.URL}})
		testbed.Need(t, r.guest.Call(t.Context(), http.MethodGet, "/warm", nil, nil))

		request, err := http.NewRequest(http.MethodPost, r.guest.URL+path, strings.NewReader(`{"user": "u"}`))
		testbed.Need(t, err)
		request.Header.Set("Idempotency-Key", "k")
		response, err := http.DefaultClient.Do(request)
		testbed.Need(t, err)
		body, _ := io.ReadAll(response.Body)
		if response.Body.Close(); !strings.Contains(string(body), `"code":"unknown"`) {
			t.Errorf("%s: the caller heard %s", path, body)
		}
	}
}

func TestTheGatewayHasMetricsOfItsOwn(t *testing.T) {
	r, calls := mockRig(t, down, pays)
	_, err := r.guest.Claim(t.Context(), "e", api.ClaimRequest{User: userOfSlotZero()})
	testbed.Need(t, err)
	recorded := httptest.NewRecorder()
	r.gateway.ServeHTTP(recorded, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range []string{`tries_total{result="answered"} 1`, `tries_total{result="unreachable"} 1`,
		"replicas 2"} {
		if !strings.Contains(recorded.Body.String(), "\nhongbao_gateway_"+line+"\n") || calls.Load() != 1 {
			t.Errorf("after %d calls, %s is missing from:\n%s", calls.Load(), line, recorded.Body)
		}
	}
}
