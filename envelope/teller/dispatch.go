package teller

import (
	"context"
	"slices"
	"sync"
)

// A desk with work to do belongs to one goroutine at a time: its own, or one that is taking a round.

// Few rounds at once keep the time from a read to its commit short, and so conflicts with other replicas rare.
const (
	maxRounds    = 4
	maxRoundSize = 24
)

// rounds has the desks that wait for a round.
type rounds struct {
	mu      sync.Mutex
	waiting []*desk
	running int
}

// dispatch finds a goroutine for a desk. It reports false if the teller is closed.
func (t *Teller) dispatch(d *desk) bool {
	if !d.maySkipQueue() {
		return t.start(d.run)
	}
	all := &t.rounds
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.running < maxRounds {
		if !t.start(t.takeRounds) {
			return false
		}
		all.running++
	}
	all.waiting = append(all.waiting, d)
	return true
}

// start runs a goroutine, unless the teller is closed.
func (t *Teller) start(run func()) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.life.Err() != nil {
		return false
	}
	t.running.Go(run)
	return true
}

func (t *Teller) takeRounds() {
	for desks := t.rounds.next(); len(desks) > 0; desks = t.rounds.next() {
		desks = slices.DeleteFunc(desks, func(d *desk) bool {
			d.collect()
			outgrown := !d.maySkipQueue()
			if outgrown {
				d.goAlone()
			}
			return outgrown
		})
		neverBegan := t.store.InOneHistory(t.life, func(ctx context.Context) error {
			t.round(ctx, desks)
			return nil
		})
		if neverBegan != nil {
			for _, d := range desks {
				d.goAlone()
			}
		}
	}
}

// next takes the desks of a round. If there are none, its caller must end.
func (r *rounds) next() []*desk {
	r.mu.Lock()
	defer r.mu.Unlock()
	size := min(len(r.waiting), maxRoundSize)
	desks := slices.Clone(r.waiting[:size])
	if clear(r.waiting[:size]); size == 0 {
		r.running--
	}
	r.waiting = r.waiting[size:]
	return desks
}

// passOn is the last that a round does with a desk.
func (d *desk) passOn() {
	if !d.pause() && !d.teller.dispatch(d) {
		d.close(errStopping)
	}
}

// goAlone gives a desk a goroutine of its own.
func (d *desk) goAlone() {
	if !d.teller.start(d.run) {
		d.close(errStopping)
	}
}
