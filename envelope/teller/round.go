package teller

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/lockclient"
)

// Most envelopes are small, and no two replicas want one at the same moment. Queueing for such a lock costs three
// requests and a goroutine, to pay a claim or two. So small turns skip the queue, many envelopes at a time, in a
// round. It reads the funds with no lock, and each commit applies only if its lock is free and its fund unchanged.
//
// A round does only what is quick, and mends nothing. Any other desk goes on by itself, and takes its turn in the
// queue, which is fair, and which meets the same trouble again and knows what to do.

// round takes a turn for each of the desks: read, draw, commit, answer. It passes each on when it is done with it.
func (t *Teller) round(ctx context.Context, desks []*desk) {
	desks = t.readFunds(ctx, desks)
	drafts, commits := make([]draft, 0, len(desks)), make([]lockclient.FreeCommit, 0, len(desks))
	for _, d := range desks {
		if draft, ok := d.draft(); ok {
			drafts = append(drafts, draft)
			commits = append(commits, lockclient.FreeCommit{Path: t.store.LockPath(d.terms.ID), Ops: draft.change.Ops})
		}
	}
	for i, err := range t.store.Client().CommitIfFree(ctx, commits...) {
		drafts[i].end(ctx, err)
	}
}

var errUnread = errors.New("the fund could not be read")

// readFunds brings up to date the desks whose funds others may have changed. It returns those that can be paid from.
func (t *Teller) readFunds(ctx context.Context, desks []*desk) (ready []*desk) {
	var unsure []*envelope.Terms
	for _, d := range desks {
		if d.stale() || d.contention.readsDue > 0 {
			unsure = append(unsure, d.terms)
		}
	}
	var funds []*store.Snapshot
	var deleted <-chan struct{}
	trouble := t.store.CheckRoom(ctx)
	if trouble == nil && len(unsure) > 0 {
		deleted, trouble = t.store.WatchDeletions(ctx)
		funds = t.store.Snapshots(ctx, unsure)
	}
	return slices.DeleteFunc(desks, func(d *desk) (left bool) {
		fund, read := d.snapshot, len(funds) > 0 && unsure[0] == d.terms
		if read {
			fund, funds, unsure = funds[0], funds[1:], unsure[1:]
		}
		var err error
		switch {
		case trouble != nil || fund == nil:
			err = errUnread
		case d.history != nil && d.history.Err() != nil || d.needsPages(fund): // too slow for the others to wait
			d.contention.setbacks++
			d.goAlone()
			return true
		case read:
			err = cmp.Or(d.resume(ctx), d.learn(ctx, fund, deleted))
		default:
			err = d.advance(ctx, fund, nil)
		}
		if err != nil {
			d.contention.failed(err)
			d.passOn()
		}
		return err != nil
	})
}

// A draft is one desk's part in a round, drawn but not yet committed.
type draft struct {
	*desk
	requests []*request
	change   store.Change
}

// draft draws for the waiting claims. If there is nothing to commit, it passes the desk on.
func (d *desk) draft() (_ draft, ok bool) {
	d.queue = slices.DeleteFunc(d.queue, d.answerWithoutLock)
	requests := d.take()
	if len(requests) == 0 {
		d.passOn()
		return draft{}, false
	}
	d.observe(Event{Step: AfterRead, Fund: d.snapshot.Fund})
	change, err := d.draw(requests)
	if err != nil {
		draft{desk: d, requests: requests}.end(context.Background(), err)
	}
	return draft{d, requests, change}, err == nil
}

// end answers the claims if their commit was applied, and passes the desk on.
func (d draft) end(ctx context.Context, failure error) {
	paid := 0
	if failure == nil {
		paid, failure = d.answer(ctx, d.requests, d.change, 0)
	} else {
		d.putBack(d.requests, failure)
	}
	if d.observe(Event{Step: Ended, Paid: paid, Err: failure}); failure != nil {
		d.contention.failed(failure)
	}
	d.passOn()
}
