package teller

import (
	"hongbao/envelope"
	"hongbao/lockclient"
)

// A Step is a point in a turn.
type Step string

// The steps, in their order.
const (
	Queued       Step = "queued" // something happened in the lock's queue
	AfterLock    Step = "after-lock"
	AfterRead    Step = "after-read"
	BeforeCommit Step = "before-commit"
	AfterCommit  Step = "after-commit"
	Ended        Step = "ended" // however it went
)

// An Event is one step of a turn.
type Event struct {
	Step  Step
	Terms *envelope.Terms
	Fund  envelope.Fund    // from AfterLock to AfterCommit: as last read, or as drawn
	Queue lockclient.Event // with Queued
	Paid  int              // with Ended: how many claims the turn paid
	Err   error            // with Ended: why it failed
}

func (d *desk) observe(event Event) {
	event.Terms = d.terms
	d.teller.options.Observe(event)
}
