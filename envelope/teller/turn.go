package teller

import (
	"context"
	"slices"
	"time"

	"hongbao/envelope"
	"hongbao/lockclient/backoff"
)

// A replica that expects more claims queues again in its commit, which saves it a
// durable write. It expects them after a turn that followed closely on the last or
// answered a crowd, and leaves the queue if none has come after lingering.
const (
	steadyGap     = 2 * time.Millisecond
	crowdRequests = 4
	linger        = 5 * time.Millisecond
)

// turn takes the lock once and pays what waits. If the lock is lost or the write
// is in doubt, the requests stay in the queue: the next turn finds in the ledger
// those that were paid.
func (d *desk) turn(ctx context.Context) error {
	err := d.checkRoom(ctx)
	if err == nil {
		var paid int
		paid, err = d.tryTurn(ctx)
		d.teller.options.OnTurn(d.terms.ID, paid, err)
	}
	if err != nil {
		return d.afterFailure(ctx, err)
	}
	d.retries = backoff.Backoff{}
	select {
	case loaded := <-d.loader.done:
		return d.adopt(loaded)
	default:
		return nil
	}
}

func (d *desk) tryTurn(ctx context.Context) (paid int, err error) {
	steady := time.Since(d.lastTurn) < steadyGap
	hold, readFund, err := d.lock(ctx)
	if err != nil {
		return 0, err
	}
	locked := time.Now()
	defer func() { _ = hold.Unlock(ctx) }() // for a turn that ends before its commit
	d.step(AfterLock, d.snapshot.Fund)

	snapshot, err := readFund()
	if err != nil {
		return 0, err
	}
	d.collect()
	if err := d.advance(ctx, snapshot, nil); err != nil {
		return 0, err
	}
	d.step(AfterRead, snapshot.Fund)

	requests := d.take()
	if len(requests) == 0 {
		return 0, nil // their callers have left, or their slots must load first
	}
	fund, claims := d.draw(requests)
	time.Sleep(d.terms.Work())
	change, err := d.teller.store.Change(d.terms, snapshot, fund, claims)
	if err != nil {
		d.putBack(requests, err)
		return 0, err
	}
	d.step(BeforeCommit, fund)

	// One write fences, pays, unlocks and, if more claims are likely, queues us again.
	d.collect()
	if fund.State() == envelope.Open && (len(d.queue) > 0 || steady || len(requests) >= crowdRequests) {
		d.ticket, err = hold.CommitAndRejoin(ctx, d.lockOptions(), change.Ops...)
	} else {
		err = hold.Commit(ctx, change.Ops...)
	}
	if err != nil {
		d.putBack(requests, err)
		return 0, err
	}
	d.lastTurn = time.Now()
	d.teller.store.Grew(change.Bytes)
	d.teller.patience.committed(d.lastTurn.Sub(locked) - d.terms.Work())
	d.step(AfterCommit, fund)

	// Only now is any of it true.
	for _, r := range requests {
		r.answer()
	}
	return len(claims), d.advance(ctx, change.Next, change.Sealed)
}

// take removes from the queue the requests that this turn will answer.
func (d *desk) take() (requests []*request) {
	bytes, limit := 0, d.teller.turnSize.limit()
	d.queue = slices.DeleteFunc(d.queue, func(r *request) bool {
		if !d.payable(r) {
			return false
		}
		if r.lostAlone >= maxLostAlone && d.snapshot.State() == envelope.Open && !d.allPaid(r) {
			r.inDoubt = false // we hold the lock, and the ledger shows that none of those writes was applied
			r.release()
			r.fail(ErrTooLarge)
			return true
		}
		if bytes += r.bytes; bytes > limit && len(requests) > 0 || !r.take() {
			return false
		}
		requests = append(requests, r)
		return true
	})
	return requests
}

// draw fills in the requests' results from a copy of the fund, and returns the new claims.
func (d *desk) draw(requests []*request) (envelope.Fund, []*envelope.Claim) {
	fund, now := d.snapshot.Fund, time.Now()
	if fund.Overdue(d.terms, now) {
		fund.Expire()
	}
	users := 0
	for _, r := range requests {
		users += len(r.results)
	}
	claims, drawn := make([]*envelope.Claim, 0, users), make(map[string]*envelope.Claim, users)
	replica, atMillis := d.teller.store.Client().Owner(), now.UnixMilli()
	for _, r := range requests {
		d.prefetch(r.keys)
		for i := range r.results {
			result := &r.results[i]
			if d.recall(r.keys[i], result) {
				continue
			}
			if earlier := drawn[result.User]; earlier != nil {
				*result = envelope.Result{Outcome: envelope.Repeat, Claim: *earlier}
			} else if fund.State() != envelope.Open {
				refuse(result, &fund)
			} else {
				result.Outcome, result.Replica, result.AtMillis = envelope.Won, replica, atMillis
				fund.Pay(d.terms, d.random, &result.Claim)
				claims, drawn[result.User] = append(claims, &result.Claim), &result.Claim
			}
		}
	}
	return fund, claims
}

func (d *desk) step(point string, fund envelope.Fund) {
	if step := d.teller.options.Step; step != nil {
		step(d.terms.ID, point, fund)
	}
}
