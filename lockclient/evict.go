package lockclient

import (
	"context"
	"errors"
	"time"
)

const (
	// evictionPoll is how often a waiter looks whether the queue moves. A stuck holder
	// goes unnoticed for at most this much longer than its patience.
	evictionPoll = 200 * time.Millisecond
	// A queue that this many nodes have left since the last poll is not listed, unless the last
	// listing is two polls old: they may all have left from behind a holder that is stuck.
	briskDepartures = 4
	maxUnlisted     = 350 * time.Millisecond
)

// sleep waits for a channel to close. A waiter with a patience meanwhile evicts
// whoever stays at the head for longer than they declared, which the fence makes safe.
func (t *Ticket) sleep(ctx context.Context, until <-chan struct{}, queue view) (err error) {
	t.head.listed(queue)
	for pause := evictionPoll; err == nil; {
		var poll <-chan time.Time
		if t.options.Patience > 0 {
			poll = time.After(pause)
		}
		select {
		case <-until:
			return nil
		case <-poll:
			pause, err = t.evictIfStuck(ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return err
}

// A headWatch times how long one node has been at the head of the queue.
type headWatch struct {
	node  string
	since time.Time
	label *label // read only once the node has lingered

	departures         int32
	polledAt, listedAt time.Time
}

func (w *headWatch) listed(queue view) {
	now := time.Now()
	if queue.head != w.node {
		w.node, w.since, w.label = queue.head, now, nil
		if queue.departures == w.departures && !w.polledAt.IsZero() { // so it was the head at the last poll, too
			w.since = w.polledAt
		}
	}
	w.departures, w.polledAt, w.listedAt = queue.departures, now, now
}

// evictIfStuck is one poll. It returns the pause before the next.
func (t *Ticket) evictIfStuck(ctx context.Context) (time.Duration, error) {
	w := &t.head
	found, lock, err := t.client.Exists(ctx, t.path)
	if err != nil {
		return 0, err
	}
	brisk := found && departures(lock)-w.departures >= briskDepartures
	if brisk && w.label == nil && time.Since(w.listedAt) < maxUnlisted {
		w.departures, w.polledAt = departures(lock), time.Now()
		return evictionPoll, nil
	}
	queue, err := t.view(ctx)
	if w.listed(queue); err != nil || w.node == "" || w.since.Equal(w.listedAt) {
		return evictionPoll, err
	}

	headPath := t.path + "/" + w.node
	if w.label == nil {
		label, err := t.client.readLabel(ctx, headPath)
		if errors.Is(err, ErrNoNode) {
			return 0, nil
		} else if err != nil {
			return 0, err
		}
		w.label = &label
	}
	if w.label.PatienceMillis <= 0 {
		return evictionPoll, nil
	}
	if left := time.Duration(w.label.PatienceMillis)*time.Millisecond - time.Since(w.since); left > 0 {
		return min(left, evictionPoll), nil
	}
	missing, err := t.client.Remove(ctx, headPath)
	if err == nil && !missing {
		t.observe(Evicted, w.node)
	}
	return 0, err
}
