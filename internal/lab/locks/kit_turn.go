package locks

import (
	"context"
	"errors"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
)

// TurnPoints are the steps of the lock turn, as a probe knows them. It writes and
// unlocks in one step, so it is about to let go before it has written.
var TurnPoints = map[string]probe.Kind{
	teller.AfterLock: probe.Locked, teller.AfterRead: probe.Read,
	teller.BeforeCommit: probe.Unlocking, teller.AfterCommit: probe.Wrote,
}

// ProbedTeller returns the product's own teller for one envelope, telling a probe of each step.
func ProbedTeller(life context.Context, envelopes *store.Store, terms *envelope.Terms, p *probe.Probe) *teller.Teller {
	// One goroutine takes all the turns of an envelope.
	var read envelope.Fund
	var last probe.Kind
	step := func(event probe.Event) {
		event.File, event.Line = caller()
		last = event.Kind
		p.Step(event)
	}
	observe := observer(life, envelopes.Client(), envelopes.LockPath(terms.ID), p, "")
	return teller.New(envelopes, teller.Options{
		Observe: func(_ string, event lockclient.Event) { observe(event) },
		Step: func(_, point string, fund envelope.Fund) {
			event := probe.Event{Kind: TurnPoints[point], Fund: probe.FundOf(fund)}
			switch event.Kind {
			case probe.Read:
				read = fund
			case probe.Wrote:
				event.Cents = fund.PaidCents - read.PaidCents
			}
			step(event)
		},
		OnTurn: func(_ string, _ int, err error) {
			switch {
			case last == probe.Locked || last == probe.Read: // it had nobody to pay after all
				step(probe.Event{Kind: probe.Unlocking})
			case last == probe.Unlocking && (errors.Is(err, lockclient.ErrLost) || errors.Is(err, lockclient.ErrBadVersion)):
				step(probe.Event{Kind: probe.Refused})
			}
			last = ""
		},
	})
}
