package teller

import (
	"maps"
	"slices"
	"time"

	"hongbao/envelope"
)

// Past maxDesks, the idle desks of small ledgers, which are quick to index again, are
// forgotten early. That is tried again each time that crowdedEvery more have opened.
const (
	maxDesks         = 16384
	crowdedEvery     = 1024
	smallLedgerPages = 16
)

func (t *Teller) findDesk(id string) *desk {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.desks[id]
}

func (t *Teller) openDesk(terms *envelope.Terms) (*desk, error) {
	if d := t.findDesk(terms.ID); d != nil {
		return d, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.life.Err() != nil {
		return nil, errStopping
	}
	if t.desks[terms.ID] == nil {
		if len(t.desks) >= maxDesks && len(t.desks)%crowdedEvery == 0 {
			go t.forgetDesks((*desk).small)
		}
		t.desks[terms.ID] = newDesk(t, terms)
		t.planSweep()
	}
	return t.desks[terms.ID], nil
}

// planSweep has the desks looked at in a while, and so on for as long as there are any. It needs the mutex.
func (t *Teller) planSweep() {
	if t.sweeping || len(t.desks) == 0 {
		return
	}
	t.sweeping = true
	time.AfterFunc(t.options.IdleAfter/2, func() {
		t.forgetDesks((*desk).unasked)
		t.mu.Lock()
		defer t.mu.Unlock()
		t.sweeping = false
		t.planSweep()
	})
}

// forgetDesks retires those of the chosen desks that have nothing to do. It holds a desk's mutex while it chooses.
func (t *Teller) forgetDesks(chosen func(*desk) bool) {
	t.mu.RLock()
	desks := slices.Collect(maps.Values(t.desks))
	t.mu.RUnlock()
	for _, d := range desks {
		d.mu.Lock()
		if chosen(d) && !d.running {
			d.retire()
		}
		d.mu.Unlock()
	}
}

func (d *desk) small() bool { return d.snapshot == nil || d.snapshot.Tail.Number <= smallLedgerPages }

// unasked reports whether nobody has asked since it was last called.
func (d *desk) unasked() bool {
	asked := d.asked
	d.asked = false
	return !asked
}
