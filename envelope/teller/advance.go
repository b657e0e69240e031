package teller

import (
	"context"
	"errors"

	"hongbao/envelope/store"
)

// A slot that is further behind than this loads in the background, so that it
// holds up neither the lock nor the other slots.
const (
	maxPagesBehind  = 128
	maxClaimsBehind = 200_000
)

var errWentBack = errors.New("the fund went back to an earlier version, as if someone had set its node by hand")

// refresh reads the fund without the lock, and catches up with it.
func (d *desk) refresh(ctx context.Context) error {
	s := d.teller.store
	deleted, err := s.WatchDeletions(ctx)
	if err != nil {
		return err
	}
	snapshot, err := s.Snapshot(ctx, d.terms)
	if err != nil {
		return err
	}
	return d.learn(ctx, snapshot, deleted)
}

// learn catches up with a fund that was read without the lock, after the watch on deletions was set.
func (d *desk) learn(ctx context.Context, snapshot *store.Snapshot, deleted <-chan struct{}) error {
	if d.snapshot != nil {
		d.contention.read(snapshot.Version != d.snapshot.Version)
	} else if snapshot.Claimed > 0 {
		d.contention.read(true)
	}
	if err := d.advance(ctx, snapshot, nil); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.deleted = deleted
	return nil
}

// advance brings the index up to a committed snapshot, for the slots that it has
// and those that the queue asks about.
func (d *desk) advance(ctx context.Context, snapshot *store.Snapshot, known *store.Page) error {
	if ctx.Err() != nil { // the snapshot may be from the next history
		return context.Cause(ctx)
	}
	wanted := d.wanted()
	if snapshot == d.snapshot && wanted.within(&d.complete) {
		return nil
	}
	if d.snapshot != nil && snapshot.Claimed < d.snapshot.Claimed {
		return errWentBack
	}
	near, far := d.sortSlots(&wanted, snapshot)
	d.startLoading(ctx, &far, snapshot)
	found, err := d.catchUp(ctx, d.teller.store, d.terms.ID, &near, snapshot, known)
	if err != nil {
		return err
	}
	d.sharing = d.sharing || found >= worthKeepingUp
	d.complete = near
	d.mu.Lock()
	defer d.mu.Unlock()
	d.snapshot = snapshot
	return nil
}

// wanted returns the slots that the queue asks about.
func (d *desk) wanted() (slots slotSet) {
	for _, r := range d.queue {
		slots.addAll(&r.slots)
	}
	return slots
}

// needsPages reports whether advancing to a snapshot would read any.
func (d *desk) needsPages(snapshot *store.Snapshot) bool {
	wanted := d.wanted()
	if snapshot.Tail.Number == 0 || snapshot == d.snapshot && wanted.within(&d.complete) {
		return false
	}
	near, far := d.sortSlots(&wanted, snapshot)
	from, to := d.pagesFor(&near, snapshot)
	return from < to || !far.empty()
}

// sortSlots opens the wanted slots, and returns those that can catch up at once
// and the wanted ones that can't.
func (d *desk) sortSlots(wanted *slotSet, snapshot *store.Snapshot) (near, far slotSet) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.everWanted.addAll(wanted)
	for number := range d.everWanted.all() {
		s := d.slots[number]
		if s == nil {
			if !wanted.has(number) || d.loader.slots.has(number) {
				continue
			}
			s = new(slot)
			d.slots[number] = s
		}
		behind := s.pagesBehind(number, snapshot)
		if behind == 0 || (behind <= maxPagesBehind && snapshot.Claimed-s.through <= maxClaimsBehind) {
			near.add(number)
		} else if wanted.has(number) {
			far.add(number)
		}
	}
	return near, far
}

// A loader runs one background scan at a time, on slots that it has to itself.
type loader struct {
	slots slotSet
	done  chan loaded // nil unless it is running
}

type loaded struct {
	index *index
	err   error
}

func (l *loader) running() bool { return l.done != nil }

func (d *desk) startLoading(ctx context.Context, slots *slotSet, snapshot *store.Snapshot) {
	if slots.empty() || d.loader.running() {
		return
	}
	l, x := loader{slots: *slots, done: make(chan loaded, 1)}, new(index)
	d.loader = l
	d.mu.Lock()
	defer d.mu.Unlock()
	for number := range slots.all() {
		x.slots[number], d.slots[number] = d.slots[number], nil
	}
	go func() {
		_, err := x.catchUp(ctx, d.teller.store, d.terms.ID, &l.slots, snapshot, nil)
		l.done <- loaded{x, err}
	}()
}

// adopt takes the loader's slots back. The next advance reads what was paid meanwhile.
func (d *desk) adopt(l loaded) error {
	if l.err != nil {
		return l.err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for number := range d.loader.slots.all() {
		d.slots[number] = l.index.slots[number]
	}
	d.noteLatest(l.index.latest, l.index.latestPage)
	d.loader = loader{}
	return nil
}
