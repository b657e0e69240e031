package teller

import (
	"context"
	"time"

	"hongbao/envelope"
	"hongbao/lockclient"
)

func (d *desk) lockOptions() lockclient.LockOptions {
	d.declared = d.teller.patience.current()
	return lockclient.LockOptions{
		Patience:     d.declared + d.terms.Work(),
		ExistingOnly: true, // creating the lock's node would bring a deleted envelope back
		Unconfirmed:  true, // the commit is fenced, and names the fund's version
		Observe:      d.onLockEvent,
	}
}

// locking says how the present turn came by the lock.
type locking struct {
	at        time.Time
	steady    bool // it followed closely on the last turn
	knowsFund bool // nobody has held the lock since that turn's commit
	waited    bool // it found others in the queue
}

// lock waits for the head of the queue.
func (d *desk) lock(ctx context.Context) (hold *lockclient.Hold, err error) {
	began, ticket := time.Now(), d.ticket
	d.ticket = nil
	d.locking = locking{steady: began.Sub(d.committedAt) < steadyGap, knowsFund: ticket != nil && ticket.First()}
	if ticket == nil {
		ticket, err = d.teller.store.Client().Join(ctx, d.teller.store.LockPath(d.terms.ID), d.lockOptions())
	}
	if err == nil {
		hold, err = d.waitKeepingUp(ctx, ticket)
	}
	if err != nil {
		return nil, err
	}
	if d.locking.at = time.Now(); d.locking.waited {
		d.contention.waited(d.locking.at.Sub(began))
	}
	d.observe(Event{Step: AfterLock, Fund: d.snapshot.Fund})
	return hold, nil
}

func (d *desk) onLockEvent(event lockclient.Event) {
	d.locking.waited = true
	d.observe(Event{Step: Queued, Queue: event})
}

// A replica that expects more claims queues again in its commit, which saves it a durable write. It expects
// them after a turn that followed closely on the last or answered a crowd, or in which several had to wait. If it is
// then alone in the queue, it lingers for them.
const (
	steadyGap     = 2 * time.Millisecond
	crowdRequests = 4
	linger        = 5 * time.Millisecond
)

func (d *desk) expectsMore(answered []*request, fund *envelope.Fund) bool {
	d.collect()
	return fund.State() == envelope.Open && (len(d.queue) > 0 || d.locking.steady || len(answered) >= crowdRequests ||
		d.locking.waited && len(answered) > 1)
}

// A waiter that last found many claims of its slots in others' pages indexes them as it waits,
// so that little is left to do while it holds the lock.
const (
	worthKeepingUp = 200
	keepUpEvery    = 10 * time.Millisecond
)

func (d *desk) waitKeepingUp(ctx context.Context, ticket *lockclient.Ticket) (*lockclient.Hold, error) {
	sharing := d.sharing
	d.sharing = false
	if !sharing || d.locking.knowsFund {
		return ticket.Wait(ctx)
	}
	// Until Wait returns, only keepUp's goroutine may touch the queue, the index and the snapshot.
	// This one touches only d.locking, in onLockEvent.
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
