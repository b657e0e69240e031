package teller

import (
	"context"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/lockclient"
)

// keepUpEvery is how often a waiter indexes what others have paid in its slots,
// so that little is left to do while it holds the lock.
const keepUpEvery = 10 * time.Millisecond

// A fundRead returns the fund that a turn starts from. The commit names its
// version, so one that proves stale costs a retry and nothing more.
type fundRead func() (*store.Snapshot, error)

func (d *desk) lockOptions() lockclient.LockOptions {
	d.declared = d.teller.patience.current()
	// Creating the lock's node would bring a deleted envelope back.
	return lockclient.LockOptions{Patience: d.declared + d.terms.Work(), ExistingOnly: true, Observe: d.onLockEvent}
}

// lock waits for the head of the queue.
func (d *desk) lock(ctx context.Context) (hold *lockclient.Hold, err error) {
	ticket := d.ticket
	d.ticket, d.early, d.steady = nil, nil, time.Since(d.committedAt) < steadyGap
	if ticket == nil {
		ticket, err = d.teller.store.Client().Join(ctx, d.teller.store.LockPath(d.terms.ID), d.lockOptions())
	}
	switch {
	case err != nil:
	case ticket.First(): // nobody has held the lock since our own commit, so we know the fund
		d.early = func() (*store.Snapshot, error) { return d.snapshot, nil }
		hold, err = ticket.Wait(ctx)
	default:
		hold, err = d.waitKeepingUp(ctx, ticket)
	}
	if err != nil {
		return nil, err
	}
	d.lockedAt = time.Now()
	d.observe(Event{Step: AfterLock, Fund: d.snapshot.Fund})
	return hold, nil
}

func (d *desk) fundUnderLock(ctx context.Context) (*store.Snapshot, error) {
	if d.early != nil {
		if snapshot, err := d.early(); err != nil || snapshot.Version >= d.snapshot.Version {
			return snapshot, err
		}
	}
	return d.teller.store.Snapshot(ctx, d.terms)
}

// A replica that expects more claims queues again in its commit, which saves it a
// durable write. It expects them after a turn that followed closely on the last or
// answered a crowd, and leaves the queue if none has come after lingering.
const (
	steadyGap     = 2 * time.Millisecond
	crowdRequests = 4
	linger        = 5 * time.Millisecond
)

func (d *desk) expectsMore(answered []*request, fund envelope.Fund) bool {
	d.collect()
	return fund.State() == envelope.Open && (len(d.queue) > 0 || d.steady || len(answered) >= crowdRequests)
}

// onLockEvent asks for the fund as soon as our predecessor goes, beside the
// listing that confirms our turn, which takes a round trip out of each hand-over.
func (d *desk) onLockEvent(event lockclient.Event) {
	d.observe(Event{Step: Queued, Queue: event})
	d.early = nil
	if event.Kind == lockclient.Woken {
		d.early = d.beginRead()
	}
}

func (d *desk) beginRead() fundRead {
	var snapshot *store.Snapshot
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		snapshot, err = d.teller.store.Snapshot(d.teller.life, d.terms)
	}()
	return func() (*store.Snapshot, error) {
		<-done
		return snapshot, err
	}
}

func (d *desk) waitKeepingUp(ctx context.Context, ticket *lockclient.Ticket) (*lockclient.Hold, error) {
	sharing := d.sharing
	d.sharing = false
	if !sharing {
		return ticket.Wait(ctx)
	}
	// Until Wait returns, only keepUp's goroutine may touch the queue, the index and the snapshot.
	// This one touches only d.early, in onLockEvent.
	locked, kept := make(chan struct{}), make(chan error, 1)
	go func() { kept <- d.keepUp(ctx, locked) }()
	hold, err := ticket.Wait(ctx)
	close(locked)
	if keepUpErr := <-kept; keepUpErr != nil && err == nil {
		_ = hold.Unlock(ctx) // the node goes whatever this returns
		return nil, keepUpErr
	}
	return hold, err
}

func (d *desk) keepUp(ctx context.Context, locked <-chan struct{}) error {
	for pause := keepUpEvery; ; {
		select {
		case <-locked:
			return nil
		case <-time.After(pause):
		}
		before := d.snapshot.Version
		if err := d.refresh(ctx); err != nil {
			return err
		}
		if d.snapshot.Version == before {
			pause = min(2*pause, time.Second)
		}
	}
}
