package teller

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/lockclient"
	"hongbao/lockclient/backoff"
	"hongbao/lockclient/zkconn"
)

// A desk serves one envelope in one replica. Callers add requests; one goroutine
// at a time takes the turns and answers them. An idle desk has none.
type desk struct {
	teller *Teller
	terms  *envelope.Terms
	wake   chan struct{}

	// Guarded by the index's mutex. Only the desk's goroutine changes snapshot and deleted.
	index
	arrivals []*request
	asked    bool // since the last look for idleness
	running  bool // a goroutine has it, or it waits for a round
	closed   bool
	snapshot *store.Snapshot // the latest fund that is known to be committed
	deleted  <-chan struct{} // closed when the envelope may no longer exist, or the history ends

	// Only the goroutine that has the desk uses the rest; see dispatch.go.
	history     context.Context // in which it last worked
	queue       []*request
	everWanted  slotSet // the slots that it may have
	complete    slotSet // the slots that are indexed through snapshot
	loader      loader
	sharing     bool               // other replicas pay many users of our slots
	ticket      *lockclient.Ticket // our node in the lock's queue, between turns
	declared    time.Duration      // the patience in that ticket
	contention  contention
	locking     locking
	committedAt time.Time
	retries     backoff.Backoff // between turns that fail
	random      *rand.Rand
}

func newDesk(t *Teller, terms *envelope.Terms) *desk {
	return &desk{
		teller: t, terms: terms, contention: contention{readsDue: 1}, wake: make(chan struct{}, 1),
		random: rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())),
	}
}

// admit answers a request or queues it. It reports false if the desk has closed.
func (d *desk) admit(r *request) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return false
	}
	d.asked = true
	if d.answerWithoutLock(r) {
		return true
	}
	if !d.running {
		d.queue = append(d.queue, r)
		if d.running = d.teller.dispatch(d); !d.running {
			r.fail(errStopping)
		}
		return true
	}
	d.arrivals = appendPruning(d.arrivals, r, (*request).abandoned) // during an outage nobody else clears them out
	select {
	case d.wake <- struct{}{}:
	default:
	}
	return true
}

// answerWithoutLock answers a request if its outcome can no longer change: each
// user was paid before, or is missing from the ledger of a finished envelope.
func (d *desk) answerWithoutLock(r *request) bool {
	if d.stale() {
		return false
	}
	final := r.findIn
	if final == nil && d.snapshot.State() != envelope.Open {
		final = d.snapshot
	}
	if final == nil && len(r.results) == 0 {
		return false
	}
	for i := range r.results {
		result := &r.results[i]
		if d.recall(r.keys[i], result) {
			continue
		}
		if final == nil || !d.completeThrough(r.keys[i], final.Claimed) {
			return false
		}
		refuse(result, &final.Fund)
	}
	r.answer()
	return true
}

func refuse(result *envelope.Result, fund *envelope.Fund) {
	*result = envelope.Result{Outcome: fund.Refusal(), Claim: envelope.Claim{User: result.User, Name: result.Name}}
}

func (d *desk) stale() bool { return d.snapshot == nil || zkconn.Fired(d.deleted) }

// collect moves the arrivals to the queue, and drops the requests whose callers have left.
func (d *desk) collect() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.queue = slices.DeleteFunc(append(d.queue, d.arrivals...), (*request).abandoned)
	clear(d.arrivals)
	d.arrivals = d.arrivals[:0]
}

func (d *desk) run() {
	err := d.teller.store.InOneHistory(d.teller.life, d.serve)
	if err != nil && d.teller.life.Err() != nil {
		err = errStopping
	}
	if err != nil {
		d.close(err)
	}
}

// serve takes turns until a round can take over, there is nothing to do, ctx ends, or the envelope is in trouble.
func (d *desk) serve(ctx context.Context) error {
	err := d.resume(ctx)
	for err == nil {
		d.collect()
		if err := d.prepare(ctx); err != nil {
			return err
		}
		switch payable := slices.ContainsFunc(d.queue, d.payable); {
		case payable && d.maySkipQueue() && d.teller.dispatch(d):
			return nil
		// behind others, claims may well come before our turn does
		case payable || d.ticket != nil && !d.ticket.First():
			err = d.attempt(ctx)
		case d.pause():
			return nil
		default:
			err = d.rest(ctx)
		}
	}
	return err
}

// prepare does what needs no lock: it indexes the slots that are newly asked
// about, and answers what can no longer change.
func (d *desk) prepare(ctx context.Context) (err error) {
	if len(d.queue) == 0 {
		return nil
	}
	if d.stale() || d.contention.readsDue > 0 && d.maySkipQueue() || slices.ContainsFunc(d.queue, d.needsLaterFund) {
		err = d.refresh(ctx)
	} else {
		err = d.advance(ctx, d.snapshot, nil)
	}
	if err == nil {
		d.queue = slices.DeleteFunc(d.queue, d.answerWithoutLock)
	}
	return err
}

func (d *desk) needsLaterFund(r *request) bool {
	return r.findIn != nil && r.findIn.Claimed > d.snapshot.Claimed
}

func (d *desk) payable(r *request) bool { return r.findIn == nil && r.slots.within(&d.complete) }

// pause reports whether there is nothing to wait for.
// Then the goroutine must end at once: the next arrival starts another.
func (d *desk) pause() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.running = len(d.arrivals)+len(d.queue) > 0 || d.ticket != nil || d.loader.running()
	return !d.running
}

// rest waits for something to do.
func (d *desk) rest(ctx context.Context) error {
	if (len(d.queue) > 0 || d.ticket == nil) && !d.loader.running() {
		return nil // a claim has just come, or a delete came between the refresh and the answers
	}
	var lingered <-chan time.Time
	if d.ticket != nil {
		lingered = time.After(time.Until(d.committedAt.Add(linger)))
	}
	select {
	case <-d.wake:
	case <-lingered:
		d.leaveQueue()
	case loaded := <-d.loader.done:
		return d.adopt(loaded)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (d *desk) leaveQueue() {
	if d.ticket != nil {
		d.ticket.Leave()
		d.ticket = nil
	}
}

// retire sends later callers to a new desk. It needs the mutex.
func (d *desk) retire() {
	if !d.closed {
		d.closed = true
		d.teller.mu.Lock()
		defer d.teller.mu.Unlock()
		delete(d.teller.desks, d.terms.ID)
	}
}

// close fails whoever still waits. All that the desk knew goes with it, so a fault
// can't leave a wrong index behind.
func (d *desk) close(cause error) {
	d.leaveQueue()
	d.mu.Lock()
	d.retire()
	d.mu.Unlock()
	d.collect()
	for _, r := range d.queue {
		r.fail(cause)
	}
}
