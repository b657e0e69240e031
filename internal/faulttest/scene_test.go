package faulttest

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"hongbao/envelope"
	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/loadgen/check"
	"hongbao/web/api"
)

const (
	token          = "a-token-for-these-tests"
	sessionTimeout = 10 * time.Second
)

// A scene is one envelope, with all that its users were told.
type scene struct {
	testing.TB
	ctx      context.Context
	envelope api.Envelope
	began    time.Time

	mu     sync.Mutex
	events []event
}

// An event is one call and its answer. A claim has an outcome, a look-up only a user, and a read neither.
type event struct {
	check.Answer
	fund envelope.Fund // what a read showed
}

func start(t testing.TB, options cluster.ReplicaOptions) (*cluster.Replicas, []*api.Client) {
	options.Token, options.SessionTimeout = token, sessionTimeout
	replicas := testbed.Replicas(t, options)
	transport := &http.Transport{MaxIdleConnsPerHost: workers}
	t.Cleanup(transport.CloseIdleConnections)
	var clients []*api.Client
	for _, url := range replicas.URLs() {
		clients = append(clients, &api.Client{URL: url, Token: token, HTTP: &http.Client{Transport: transport}})
	}
	return replicas, clients
}

func newScene(t testing.TB, via *api.Client, shares int64) *scene {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	s := &scene{TB: t, ctx: ctx, began: time.Now()}
	testbed.Eventually(t, "an envelope is created", func() bool {
		var err error
		s.envelope, err = via.Create(ctx, api.Terms{Amount: "88888.88", Shares: shares}, "")
		return err == nil
	})
	return s
}

func (s *scene) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// record keeps the event of a call, unless the call reports that it learned nothing.
func (s *scene) record(call func(*event) bool) {
	var e event
	e.Sent = time.Since(s.began)
	keep := call(&e)
	e.Done = time.Since(s.began)
	s.mu.Lock()
	defer s.mu.Unlock()
	if keep {
		s.events = append(s.events, e)
	}
}

// expected fails the test for any problem but a 503. A broken connection has no code.
func (s *scene) expected(err error) bool {
	if code := api.CodeOf(err); code != "" && code != api.Busy && code != api.Unknown {
		s.Errorf("a fault should only ever cause a 503: %v", err)
	}
	return err == nil
}

func (s *scene) claim(via *api.Client, user string) (outcome envelope.Outcome) {
	s.record(func(e *event) bool {
		result, err := via.Claim(s.ctx, s.envelope.ID, api.ClaimRequest{User: user})
		switch {
		case s.expected(err):
			outcome = result.Outcome
		case api.CodeOf(err) == api.Busy:
			outcome = check.Busy
		default:
			outcome = check.Unknown
		}
		e.User, e.Outcome, e.Cents, e.Seq = user, outcome, result.Cents, result.Seq
		return true
	})
	return outcome
}

// insist claims until the user is paid, as a client does after a 503.
func (s *scene) insist(via *api.Client, user string) {
	s.Helper()
	testbed.Eventually(s, user+" is paid", func() bool { return s.claim(via, user).Paid() })
}

func (s *scene) read(via *api.Client) (found api.Envelope, err error) {
	s.record(func(e *event) bool {
		found, err = via.Envelope(s.ctx, s.envelope.ID)
		e.fund = envelope.Fund{Claimed: found.Claimed, PaidCents: found.PaidCents, RemainingCents: found.RemainingCents}
		return s.expected(err)
	})
	return found, err
}

func (s *scene) lookUp(via *api.Client, user string) {
	s.record(func(e *event) bool {
		claims, err := via.ClaimsOf(s.ctx, s.envelope.ID, user)
		if e.User = user; len(claims) > 0 {
			e.Cents, e.Seq = claims[0].Cents, claims[0].Seq
		}
		return s.expected(err)
	})
}

// judge checks the whole history, once no call is under way.
func (s *scene) judge(via *api.Client) {
	s.Helper()
	var totals api.Envelope
	var ledger api.ClaimList
	testbed.Eventually(s, "the ledger is read", func() bool {
		var readErr, listErr error
		totals, readErr = s.read(via)
		ledger, listErr = via.Claims(s.ctx, s.envelope.ID, "", api.MaxListRows)
		return readErr == nil && listErr == nil && totals.Claimed == int64(len(ledger.Claims))
	})
	var history check.History
	outcomes := map[envelope.Outcome]int{}
	for _, e := range s.events {
		if e.Outcome != "" {
			history.Record(e.Answer)
			outcomes[e.Outcome]++
		}
	}
	if j := check.Judge(check.TermsOf(s.envelope), &history,
		check.NewLedger(totals, ledger.Claims)); j.Verdict != check.Pass {
		s.Errorf("the verdict is %s: %s%v", j.Verdict, j.Reason, j.Failures())
	}
	s.requireLinearizable(ledger.Claims)
	if _, isTest := s.TB.(*testing.T); isTest {
		s.Logf("%d calls; the claims heard %v", len(s.events), outcomes)
	}
}
