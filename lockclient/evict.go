package lockclient

import (
	"context"
	"errors"
	"time"
)

// evictionPoll is how often a waiter looks at who is at the head. A stuck holder
// goes unnoticed for at most this much longer than its patience.
const evictionPoll = 200 * time.Millisecond

// A headWatch times how long one node has been at the head of the queue.
type headWatch struct {
	node  string
	since time.Time
	label *label // read only once the node has lingered
}

// evictIfStuck deletes the head's node if it has outstayed the patience that it
// declared, which the fence makes safe. It returns when to look at the queue again.
func (w *headWatch) evictIfStuck(ctx context.Context, t *Ticket, head string) (<-chan time.Time, error) {
	if t.options.Patience == 0 {
		return nil, nil
	}
	if head != w.node {
		*w = headWatch{node: head, since: time.Now()}
		return time.After(evictionPoll), nil
	}
	headPath := t.path + "/" + head
	if w.label == nil {
		label, err := t.client.readLabel(ctx, headPath)
		if errors.Is(err, ErrNoNode) {
			return time.After(0), nil
		} else if err != nil {
			return nil, err
		}
		w.label = &label
	}
	if w.label.PatienceMillis <= 0 {
		return time.After(evictionPoll), nil
	}
	if left := time.Duration(w.label.PatienceMillis)*time.Millisecond - time.Since(w.since); left > 0 {
		return time.After(min(left, evictionPoll)), nil
	}
	missing, err := t.client.Remove(ctx, headPath)
	if err == nil && !missing {
		t.observe(Evicted, head)
	}
	return time.After(0), err
}
