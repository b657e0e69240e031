package probe

import (
	"context"
	"sync/atomic"
)

// A Host is a whole replica, as far as faults go. The zero value is a healthy one.
type Host struct {
	Link    Link // to every store
	Work    Gate // payers pass it at each step
	Answers Gate // HTTP requests and replies pass it

	ambush atomic.Pointer[func()]
}

// Step is called by a payer after each step. It returns when the payer may go on.
func (h *Host) Step(kind Kind) {
	if kind == Read && h.ambush.Load() != nil {
		if strike := h.ambush.Swap(nil); strike != nil {
			(*strike)()
		}
	}
	h.Work.Pass(nil)
}

// Ambush runs strike in the next payer that holds a lock and has read the fund,
// unless ctx ends first or another ambush waits. It reports whether strike ran.
func (h *Host) Ambush(ctx context.Context, strike func()) bool {
	struck := make(chan struct{})
	trap := func() { strike(); close(struck) }
	if !h.ambush.CompareAndSwap(nil, &trap) {
		return false
	}
	select {
	case <-struck:
	case <-ctx.Done():
		if h.ambush.CompareAndSwap(&trap, nil) {
			return false
		}
		<-struck
	}
	return true
}

// Freeze stops work, answers and links together.
func (h *Host) Freeze() (thaw func()) {
	return all(h.Work.Shut(), h.Answers.Shut(), h.Link.Freeze())
}

func all(undo ...func()) func() {
	return func() {
		for _, one := range undo {
			one()
		}
	}
}
