package lockclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hongbao/lockclient/backoff"
)

// LockOptions adjust one try for a lock. The zero value is ready for use.
type LockOptions struct {
	// Patience, if set, lets waiters evict this contender once it has been at the head
	// of the queue for that long, and makes it evict others who declared one. That is
	// safe only if all the holder's writes are fenced.
	Patience time.Duration
	// ExistingOnly fails with ErrNoNode where the lock's own node would be created.
	ExistingOnly bool
	// Observe is told how the wait goes. It runs in the waiting goroutine.
	Observe func(Event)
}

// An Event is one step of a wait.
type Event struct {
	Kind  EventKind
	Node  string // the waiter's node
	Other string // the node that it watches, was woken by, or evicted
}

// EventKind says what a waiter did.
type EventKind string

// The kinds of event.
const (
	Watching EventKind = "watching"
	Woken    EventKind = "woken"
	Evicted  EventKind = "evicted"
)

// Lock waits for the lock at path. Contenders get it in the order in which they came.
// One that loses its place, as when its session expires, queues again at the back.
func (c *Client) Lock(ctx context.Context, path string, options LockOptions) (*Hold, error) {
	for pauses := new(backoff.Backoff); ; {
		ticket, err := c.join(ctx, path, options, (*Ticket).createAndList)
		if err != nil {
			return nil, err
		}
		if hold, err := ticket.Wait(ctx); !errors.Is(err, ErrLost) {
			return hold, err
		}
		_ = pauses.Wait(ctx) // join reports the end of ctx
	}
}

// TryLock takes the lock if nobody holds it or waits for it, and otherwise returns [ErrLocked].
func (c *Client) TryLock(ctx context.Context, path string, options LockOptions) (*Hold, error) {
	ticket, err := c.join(ctx, path, options, (*Ticket).createAndList)
	if err != nil {
		return nil, err
	}
	hold, _, err := ticket.look(ctx)
	if hold != nil {
		return hold, nil
	}
	_, _ = ticket.remove(ctx) // if ctx ends, this goes on in the background
	if err == nil {
		err = ErrLocked
	}
	return nil, fmt.Errorf("locking %s: %w", path, err)
}

// Wait returns the hold once the ticket is first in the queue. If it fails, the
// ticket leaves the queue; [ErrLost] says that its place was already gone.
func (t *Ticket) Wait(ctx context.Context) (*Hold, error) {
	hold, err := t.wait(ctx)
	if err != nil {
		t.Leave()
		return nil, fmt.Errorf("locking %s: %w", t.path, err)
	}
	return hold, nil
}

func (t *Ticket) wait(ctx context.Context) (*Hold, error) {
	if t.First() {
		return t.newHold(t.first), nil
	}
	var head headWatch
	var watched string
	for {
		// Our predecessor may have left without ever holding, and our own node may
		// be gone, so every waking starts with a fresh look.
		hold, ahead, err := t.look(ctx)
		if hold != nil || err != nil {
			return hold, err
		}

		// Watching only the node before ours means that a release wakes one waiter.
		predecessor := ahead[len(ahead)-1]
		gone, err := t.client.Watch(ctx, t.path+"/"+predecessor)
		if errors.Is(err, ErrNoNode) {
			continue
		} else if err != nil {
			return nil, err
		}
		if predecessor != watched {
			watched = predecessor
			t.observe(Watching, predecessor)
		}

		lookAgain, err := head.evictIfStuck(ctx, t, ahead[0])
		if err != nil {
			return nil, err
		}
		select {
		case <-gone:
			if t.client.Connected() { // or else the watch only broke
				t.observe(Woken, predecessor)
			}
		case <-lookAgain:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// look lists the queue, and returns either the hold or the nodes ahead of ours.
func (t *Ticket) look(ctx context.Context) (hold *Hold, ahead []string, err error) {
	for {
		queue, err := t.list(ctx)
		if err != nil {
			return nil, nil, err
		}
		place := slices.Index(queue.nodes, t.node)
		switch {
		case t.client.life.Err() != nil:
			return nil, nil, ErrClosed
		case place < 0 || t.sessionLife.Err() != nil:
			return nil, nil, ErrLost
		case place > 0:
			return nil, queue.nodes[:place], nil
		case t.trusts(queue.sighting): // or else the answer took so long that it may be out of date
			return t.newHold(queue.sighting), nil, nil
		}
	}
}

func (t *Ticket) list(ctx context.Context) (listing, error) {
	if early := t.early; early != nil {
		t.early = nil
		return *early, nil
	}
	return t.client.list(ctx, t.path)
}

func (t *Ticket) observe(kind EventKind, other string) {
	if t.options.Observe != nil {
		t.options.Observe(Event{Kind: kind, Node: t.node, Other: other})
	}
}
