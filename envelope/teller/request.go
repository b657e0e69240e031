package teller

import (
	"errors"
	"fmt"
	"sync/atomic"

	"hongbao/envelope"
	"hongbao/envelope/store"
)

// maxTurnBytes bounds the claims of one turn. It has room for the largest batch,
// and keeps the whole write well under ZooKeeper's limit.
const maxTurnBytes = 400 << 10

// A request moves only forward through these, so "busy" can never follow a payment.
const (
	waiting int32 = iota
	taken         // by a turn, which may have paid it
	abandoned
)

// A request is one caller's claims. They are answered together.
type request struct {
	results []envelope.Result
	slots   slotSet
	bytes   int
	findIn  *store.Snapshot // set if the caller only asks whether the user is in that ledger

	state atomic.Int32
	done  chan struct{}
	err   error
}

func newRequest(results []envelope.Result) *request {
	r := &request{results: results, done: make(chan struct{})}
	for i := range results {
		r.slots.add(envelope.SlotOf(results[i].User))
		r.bytes += store.MaxClaimBytes(&results[i].Claim)
	}
	return r
}

// take marks the request as taken, for good, unless its caller has left.
func (r *request) take() bool {
	return r.state.CompareAndSwap(waiting, taken) || r.state.Load() == taken
}

// giveUp withdraws the request from later turns, and says what may have become of it.
func (r *request) giveUp(cause error) error {
	if r.state.Swap(abandoned) == waiting {
		return fmt.Errorf("%w: %w", ErrBusy, cause)
	}
	return fmt.Errorf("%w: %w", ErrUnknown, cause)
}

func (r *request) abandoned() bool { return r.state.Load() == abandoned }

func (r *request) answer() { close(r.done) }

func (r *request) fail(err error) {
	// The state stays as it is, since the caller may be giving up at this very moment.
	_, damaged := errors.AsType[*store.DamagedError](err)
	switch {
	case damaged || errors.Is(err, store.ErrNotFound):
		r.err = err
	case r.state.Load() == waiting:
		r.err = fmt.Errorf("%w: %w", ErrBusy, err)
	default:
		r.err = fmt.Errorf("%w: %w", ErrUnknown, err)
	}
	close(r.done)
}
