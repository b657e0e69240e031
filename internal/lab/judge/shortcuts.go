package judge

import (
	"math/bits"
)

// Many schedules differ only in ways that can't matter. The search leaves out all but one of each such set, and one
// that is as short as any. A test holds it against a search that leaves out nothing.

// worthTrying reports whether a move can lead to anything that no other leads to.
func (m *Model) worthTrying(s *state, move Move) bool {
	i := move.Payer
	switch {
	case move.Kind == Time:
		return s.dealt > 0 || m.timeMatters(s)
	case m.waitsForTime(s, move):
		// Until time passes, a struck payer is merely slow. So faults are dealt just before it does, in the payers'
		// order, and to all who would keep it from passing.
		running := m.running(s) &^ only(i)
		return i >= int(s.dealt) && running&(only(i)-1) == 0 &&
			bits.OnesCount8(uint8(running)) < m.options.MaxFaults-int(s.faults) && !m.isWeaker(s, move)
	case s.dealt > 0:
		return false
	}
	// Payers are alike, so they begin in order.
	return i <= 0 || s.payers[i].flags.has(begun) || s.payers[i-1].flags.has(begun)
}

// waitsForTime reports whether a move is a fault that shows only when time passes. A database sees a crash at once.
func (m *Model) waitsForTime(s *state, move Move) bool {
	return move.Kind == Hang || move.Kind == Freeze ||
		move.Kind == Crash && !m.worlds[s.world].inTransaction.has(move.Payer)
}

// isWeaker reports whether a fault does no more than a hang would, or a hang that comes later.
func (m *Model) isWeaker(s *state, move Move) bool {
	if move.Kind == Hang {
		return m.waits(s, move.Payer)
	}
	silent := m.silent(s)
	return move.Kind == Freeze && m.allows(Hang) &&
		m.change(s.world, timePasses-int32(silent)).world ==
			m.change(s.world, timePasses-int32(silent|only(move.Payer))).world
}

// timeMatters reports whether it would, were it to pass with no new fault.
func (m *Model) timeMatters(s *state) bool {
	if m.change(s.world, timePasses-int32(m.silent(s))).world != s.world || s.flags.has(wrote) && m.readsClock {
		return true
	}
	waiters := m.waiters(s)
	if waiters == 0 {
		return false
	}
	end, err := m.coast(*s, waiters, true)
	return err != nil || end.world != s.world || m.unfinished(&end) != m.unfinished(s)
}

// simplify forgets what can no longer matter about the state after a move, so that more states are alike.
func (m *Model) simplify(s *state, before *state, move Move) {
	if s.dealt = 0; m.waitsForTime(before, move) {
		s.dealt = uint8(move.Payer + 1)
	}
	if !m.readsClock {
		s.flags = 0
	}
	for i := range m.options.Payers {
		p, at := &s.payers[i], m.spotOf(s, i)
		switch {
		case !m.live(s, i):
			*p = payer{spot: m.root(i, 0), fault: crashed, flags: begun}
			if at.phase == settled {
				*p = payer{spot: m.finishedSpot(), flags: begun}
			}
			continue
		case p.fault == frozen && move.Kind == Time: // its session has ended, and all that is left is that it is out
			p.fault = hung
		}
		if at.phase == releasing || m.options.Lockless {
			p.flags &^= lapsed | readClock
		}
		// The only wait that can follow is that after give_up, which need not block if the try counts.
		if p.flags.has(wrote) && (at.phase != acquiring || !m.polls) {
			p.flags |= news
		}
	}
}

// finishedSpot is one spot for all who have been paid.
func (m *Model) finishedSpot() int32 {
	const nobody = -1
	if _, known := m.roots[rootKey{payer: nobody}]; !known {
		m.roots[rootKey{payer: nobody}], m.spots = int32(len(m.spots)), append(m.spots, &spot{phase: settled})
	}
	return m.roots[rootKey{payer: nobody}]
}
