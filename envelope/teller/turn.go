package teller

import (
	"context"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/lockclient"
)

// turn takes the lock once, and pays all the claims that wait: lock, read, draw, commit, answer.
// A desk is one envelope's state in this replica; see desk.go.
func (d *desk) turn(ctx context.Context) (paid int, err error) {
	hold, err := d.lock(ctx) // nil for a small turn that skips the queue; see unqueued.go
	if err != nil {
		return 0, err
	}
	defer unlock(ctx, hold)

	if err := d.read(ctx); err != nil {
		return 0, err
	}
	requests := d.take()
	if len(requests) == 0 {
		return 0, nil // their callers have left, or their slots must load first
	}

	fund, claims := d.draw(requests)

	change, err := d.commit(ctx, hold, fund, claims, d.expectsMore(requests, fund))
	if err != nil {
		d.putBack(requests, err) // the next turn finds in the ledger whether they were paid
		return 0, err
	}

	for _, r := range requests { // only now is any of it true
		r.answer()
	}
	return len(claims), d.advance(ctx, change.Next, change.Sealed) // index our own claims
}

// read learns the fund, unless we know it already, and who has been paid from it. formerTail is
// the ledger's tail as we last saw it, if others have since sealed it as a page.
func (d *desk) read(ctx context.Context) (err error) {
	snapshot, formerTail := d.snapshot, func() *store.Page { return nil }
	if !d.knowsFund {
		formerTail = d.askForFormerTail(ctx)
		if snapshot, err = d.teller.store.Snapshot(ctx, d.terms); err != nil {
			return err
		}
	}
	if !d.unqueued { // take in the claims that came meanwhile, unless this turn must stay small
		d.collect()
	}
	if err := d.advance(ctx, snapshot, formerTail()); err != nil {
		return err
	}
	d.observe(Event{Step: AfterRead, Fund: snapshot.Fund})
	return nil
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
	d.observe(Event{Step: BeforeCommit, Fund: fund})
	return fund, claims
}

// commit makes the one write of a turn. It pays the claims and unlocks, but only if the fund is as we read it and
// we still hold the lock, or, with no hold, nobody holds it or waits. To rejoin is to queue again in that write.
func (d *desk) commit(
	ctx context.Context, hold *lockclient.Hold, fund envelope.Fund, claims []*envelope.Claim, rejoin bool,
) (store.Change, error) {
	change, err := d.teller.store.Change(d.terms, d.snapshot, fund, claims)
	switch {
	case err != nil:
	case hold == nil:
		err = d.teller.store.Client().CommitIfFree(ctx, d.teller.store.LockPath(d.terms.ID), change.Ops...)
	case rejoin:
		d.ticket, err = hold.CommitAndRejoin(ctx, d.lockOptions(), change.Ops...)
	default:
		err = hold.Commit(ctx, change.Ops...)
	}
	if err != nil {
		return change, err
	}
	d.committedAt, d.contention.conflicts = time.Now(), 0
	d.teller.store.Grew(change.Bytes)
	d.teller.patience.committed(d.committedAt.Sub(d.lockedAt) - d.terms.Work())
	d.observe(Event{Step: AfterCommit, Fund: fund})
	return change, nil
}
