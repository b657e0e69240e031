package teller

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"hongbao/lockclient/zkconn"
)

const (
	// sweepEvery is how late a request may learn of its deadline, or of an outage that began before it came.
	sweepEvery = 20 * time.Millisecond
	// maxNap is how long the sweeper sleeps while no deadline is near, and so how long it keeps what is finished.
	maxNap = 250 * time.Millisecond
)

// deadlines has the requests that may still be waiting, oldest first. One sweeper serves them
// all, which costs a rush far less than a timer for each, and runs only while there are any.
type deadlines struct {
	mu       sync.Mutex
	pending  []deadline
	sweeping bool
}

type deadline struct {
	request *request
	at      time.Time
}

func (d deadline) over() bool { return d.request.finished.Load() }

func (t *Teller) watchDeadline(r *request) {
	all := &t.deadlines
	all.mu.Lock()
	defer all.mu.Unlock()
	all.pending = appendPruning(all.pending, deadline{r, time.Now().Add(t.options.MaxWait)}, deadline.over)
	if !all.sweeping {
		all.sweeping = true
		go t.sweepDeadlines()
	}
}

// appendPruning drops the dead items of a list that is full, so that it grows only with the live ones.
func appendPruning[T any](list []T, item T, dead func(T) bool) []T {
	if len(list) == cap(list) {
		list = slices.DeleteFunc(list, dead)
		list = slices.Grow(list, len(list))
	}
	return append(list, item)
}

func (t *Teller) sweepDeadlines() {
	for next := time.Now().Add(t.options.MaxWait); !next.IsZero(); next = t.failOverdue() {
		select {
		case <-time.After(min(max(time.Until(next), sweepEvery), maxNap)):
		case <-t.store.Client().Outage():
			time.Sleep(sweepEvery)
		}
	}
}

// failOverdue returns the next deadline. If there is none, the sweeper must end.
func (t *Teller) failOverdue() (next time.Time) {
	all, now, offline := &t.deadlines, time.Now(), zkconn.Fired(t.store.Client().Outage())
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, d := range all.pending {
		switch {
		case d.over():
		case offline:
			d.request.fail(ErrOffline)
		case !now.Before(d.at):
			d.request.fail(t.errTooLong())
		}
	}
	if all.pending = slices.DeleteFunc(all.pending, deadline.over); len(all.pending) == 0 {
		all.pending, all.sweeping = nil, false
		return time.Time{}
	}
	return all.pending[0].at
}

func (t *Teller) errTooLong() error {
	return fmt.Errorf("the limit of %v on waiting has passed: %w", t.options.MaxWait, context.DeadlineExceeded)
}
