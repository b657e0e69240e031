package teller

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"hongbao/lockclient/zkconn"
)

// sweepEvery is how late a request may learn of its deadline, or of an outage.
const sweepEvery = 20 * time.Millisecond

// deadlines has the requests that may still be waiting. One sweep serves them all,
// which costs a rush far less than a timer for each, and runs only while there are any.
type deadlines struct {
	mu      sync.Mutex
	pending []deadline
}

type deadline struct {
	request *request
	at      time.Time // set by the first sweep that sees it
}

func (t *Teller) watchDeadline(r *request) {
	t.deadlines.mu.Lock()
	defer t.deadlines.mu.Unlock()
	if t.deadlines.pending = append(t.deadlines.pending, deadline{request: r}); len(t.deadlines.pending) == 1 {
		time.AfterFunc(sweepEvery, t.sweep)
	}
}

func (t *Teller) sweep() {
	now, offline := time.Now(), zkconn.Fired(t.store.Client().Outage())
	t.deadlines.mu.Lock()
	defer t.deadlines.mu.Unlock()
	for i := range t.deadlines.pending {
		switch d := &t.deadlines.pending[i]; {
		case d.request.finished.Load():
		case offline:
			d.request.fail(ErrOffline)
		case d.at.IsZero():
			d.at = now.Add(t.options.MaxWait - sweepEvery)
		case !now.Before(d.at):
			d.request.fail(t.errTooLong())
		}
	}
	t.deadlines.pending = slices.DeleteFunc(t.deadlines.pending, func(d deadline) bool {
		return d.request.finished.Load()
	})
	if len(t.deadlines.pending) == 0 {
		t.deadlines.pending = nil
		return
	}
	time.AfterFunc(sweepEvery, t.sweep)
}

func (t *Teller) errTooLong() error {
	return fmt.Errorf("the limit of %v on waiting has passed: %w", t.options.MaxWait, context.DeadlineExceeded)
}
