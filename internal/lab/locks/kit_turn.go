package locks

import (
	"context"
	"errors"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/internal/lab/replica/probe"
	"hongbao/lockclient"
)

// TurnPoints are the steps of the lock turn, as a probe knows them. It writes and
// unlocks in one step, so it is about to let go before it has written.
var TurnPoints = map[teller.Step]probe.Kind{
	teller.AfterLock: probe.Locked, teller.AfterRead: probe.Read,
	teller.BeforeCommit: probe.Unlocking, teller.AfterCommit: probe.Wrote,
}

// SpendWork holds up a turn that is about to write, for its envelope's work_ms.
func SpendWork(event teller.Event) {
	if event.Step == teller.BeforeCommit {
		time.Sleep(event.Terms.Work())
	}
}

// ProbedTeller returns the product's own teller for one envelope, telling a probe of each step.
func ProbedTeller(life context.Context, envelopes *store.Store, terms *envelope.Terms, p *probe.Probe) *teller.Teller {
	// One goroutine takes all the turns of an envelope.
	var read envelope.Fund
	var last probe.Kind
	var line int
	step := func(event probe.Event) {
		if event.File, event.Line = caller(); event.File == "" { // the turn has ended, at the line of its last step
			event.File, event.Line = Strategy{}.File(), line
		}
		last, line = event.Kind, event.Line
		p.Step(event)
	}
	observe := observer(life, envelopes.Client(), envelopes.LockPath(terms.ID), p, "")
	return teller.New(envelopes, teller.Options{AlwaysQueue: true, Observe: func(turn teller.Event) {
		SpendWork(turn)
		event := probe.Event{Kind: TurnPoints[turn.Step], Fund: probe.FundOf(turn.Fund)}
		switch turn.Step {
		case teller.Queued:
			observe(turn.Queue)
			return
		case teller.Ended:
			fenced := errors.Is(turn.Err, lockclient.ErrLost) || errors.Is(turn.Err, lockclient.ErrBadVersion)
			if last == probe.Locked || last == probe.Read { // it had nobody to pay after all
				step(probe.Event{Kind: probe.Unlocking})
			} else if last == probe.Unlocking && fenced {
				step(probe.Event{Kind: probe.Refused})
			}
			last = ""
			return
		case teller.AfterRead:
			read = turn.Fund
		case teller.AfterCommit:
			event.Cents = turn.Fund.PaidCents - read.PaidCents
		}
		step(event)
	}})
}
