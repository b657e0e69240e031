package judge

import (
	"slices"

	"hongbao/internal/lab/locks"
)

// A Kind is a sort of move.
type Kind string

// The kinds of move. All but the first two are faults.
const (
	Call     Kind = "call"     // the payer's next call is answered
	Time     Kind = "time"     // time passes
	Crash    Kind = "crash"    // the payer never moves again
	Freeze   Kind = "freeze"   // its work and its heartbeat stop
	Hang     Kind = "hang"     // its work stops
	Resend   Kind = "resend"   // its call is carried out, but the reply is lost, so it will send it again
	Failover Kind = "failover" // Redis loses its last writes
	Clock    Kind = "clock"    // a payer's clock jumps ahead, or a Redis server's
)

// A Move is one step of a schedule.
type Move struct {
	Kind  Kind `json:"kind"`
	Payer int  `json:"payer"`           // from 0; NoPayer for time, and for a fault of Redis
	Redis int  `json:"redis,omitempty"` // for such a fault: how many writes are lost, or whose clock jumps
}

// NoPayer is the payer of a move that has none.
const NoPayer = -1

// A payer's clock starts at firstMillis, and moves only when time passes or it jumps, by stepMillis.
const (
	firstMillis = 1_000_000
	stepMillis  = 60_000
)

// maxWaitsInARow bounds a loop that does nothing but wait.
const maxWaitsInARow = 100

// An effect is what a move came to.
type effect struct {
	made  *spot // whose call was made, if one was
	reply any
	stale bool // it wrote the fund from a reading that was out of date
	again bool // the payer's try has ended, and its claim starts again
	err   error
}

func (m *Model) spotOf(s *state, i int) *spot { return m.spots[s.payers[i].spot] }

// live reports whether a payer has yet to finish, and can.
func (m *Model) live(s *state, i int) bool {
	return s.payers[i].fault != crashed && m.spotOf(s, i).phase != settled
}

// waits reports whether a live payer can't move until something changes.
func (m *Model) waits(s *state, i int) bool {
	call, p, w := m.spotOf(s, i).call, &s.payers[i], m.worlds[s.world]
	switch {
	case call == nil:
		return false
	case call.Op == locks.Wait:
		return !p.flags.has(news) && p.flags.has(begun)
	case call.Op == locks.Watch:
		return w.watching.has(i)
	}
	return w.blocks(call, only(i))
}

// running returns the payers who keep time from passing, since healthy payers are fast.
func (m *Model) running(s *state) (running payers) {
	for i := range m.options.Payers {
		if p := &s.payers[i]; p.flags.has(begun) && p.fault == healthy && m.live(s, i) && !m.waits(s, i) {
			running |= only(i)
		}
	}
	return running
}

// holders returns the payers that are between acquire and release, and have not lapsed.
func (m *Model) holders(s *state) (holders payers) {
	for i := range m.options.Payers {
		if p := &s.payers[i]; p.flags&(begun|lapsed) == begun && p.fault != crashed && m.spotOf(s, i).phase == holding {
			holders |= only(i)
		}
	}
	return holders
}

// moves lists all that can happen next.
func (m *Model) moves(s *state, into []Move) []Move {
	for i := range m.options.Payers {
		if m.live(s, i) && (!m.waits(s, i) || m.impatient(s, i)) {
			into = append(into, Move{Kind: Call, Payer: i})
		}
	}
	if m.running(s) == 0 {
		into = append(into, Move{Kind: Time, Payer: NoPayer})
	}
	if int(s.faults) == m.options.MaxFaults {
		return into
	}
	for _, kind := range m.options.Faults {
		for i := range m.options.Payers {
			if m.live(s, i) && m.canStrike(s, kind, i) {
				into = append(into, Move{Kind: kind, Payer: i})
			}
		}
		w := m.worlds[s.world]
		for writes := 1; kind == Failover && writes <= len(w.unsynced); writes++ {
			into = append(into, Move{kind, NoPayer, writes})
		}
		for server := 0; kind == Clock && server < locks.RedisServers; server++ {
			if m.change(s.world, redisClockJumps-int32(server)).world != s.world {
				into = append(into, Move{kind, NoPayer, server})
			}
		}
	}
	return into
}

func (m *Model) canStrike(s *state, kind Kind, i int) bool {
	switch p := &s.payers[i]; kind {
	case Crash:
		return p.flags.has(begun)
	case Freeze:
		return p.flags.has(begun) && p.fault != frozen
	case Hang:
		return p.flags.has(begun) && p.fault == healthy
	case Resend:
		next := *s
		if m.waits(s, i) || m.wake(&next, i) != nil {
			return false
		}
		call := m.spotOf(&next, i).call
		return call != nil && (call.Op == locks.Redis || call.Op == locks.Create || call.Op == locks.Set ||
			call.Op == locks.Delete)
	}
	return kind == Clock && m.readsClock
}

// apply makes one of the moves that can happen.
func (m *Model) apply(s *state, move Move) (e effect) {
	if move.Kind != Call && move.Kind != Time {
		s.faults++
	}
	switch i := move.Payer; move.Kind {
	case Call, Resend:
		return m.call(s, i, move.Kind == Resend)
	case Time:
		m.passTime(s)
	case Hang:
		s.payers[i].fault = hung
	case Freeze:
		s.payers[i].fault = frozen
	case Crash:
		s.payers[i].fault = crashed
		m.enter(s, m.change(s.world, payerCrashes-int32(i)), NoPayer)
	case Failover:
		m.enter(s, m.change(s.world, redisFailsOver-int32(move.Redis)), NoPayer)
	case Clock:
		if i == NoPayer {
			m.enter(s, m.change(s.world, redisClockJumps-int32(move.Redis)), NoPayer)
		} else {
			s.payers[i].skew++
			s.payers[i].flags |= news
		}
	}
	return e
}

// enter moves on to a changed world, which is news to all but the payer who changed it.
func (m *Model) enter(s *state, c change, by int) {
	changed := m.worlds[c.world].contents != m.worlds[s.world].contents
	for i := range m.options.Payers {
		switch p := &s.payers[i]; {
		case !changed:
		case i == by:
			p.flags, s.flags = p.flags|wrote, s.flags|wrote
		case p.flags.has(begun):
			p.flags |= news
		}
		if c.lapsed.has(i) {
			s.payers[i].flags |= expired
		}
	}
	s.world = c.world
}

// silent returns the payers whose heartbeats have stopped.
func (m *Model) silent(s *state) (silent payers) {
	for i := range m.options.Payers {
		if s.payers[i].fault >= frozen {
			silent |= only(i)
		}
	}
	return silent
}

func (m *Model) passTime(s *state) {
	m.enter(s, m.change(s.world, timePasses-int32(m.silent(s))), NoPayer)
	for i := range m.options.Payers {
		p := &s.payers[i]
		if p.fault == frozen {
			p.flags |= expired
		}
		if p.flags.has(readClock) {
			p.flags |= late
		}
		if p.flags.has(begun) {
			p.flags |= news
		}
	}
	if s.flags.has(readClock) && s.clock < 255 {
		s.clock++
	}
	s.flags = 0
}

// wake returns from the wait, if any, that a payer is in and need not stay in.
func (m *Model) wake(s *state, i int) error {
	p := &s.payers[i]
	for range maxWaitsInARow {
		at := m.spotOf(s, i)
		switch {
		case at.err != nil:
			return at.err
		case at.call == nil:
			return nil
		case at.call.Op == locks.Wait:
			p.flags &^= news
		case at.call.Op == locks.Watch && p.flags.has(watchSet):
			p.flags &^= watchSet
		default:
			return nil
		}
		m.arrive(s, i, m.after(at, nil))
	}
	return nil
}

// arrive moves a payer to a spot. If its try ends there, it reports whether the claim starts again.
func (m *Model) arrive(s *state, i int, number int32) (again bool) {
	p, at := &s.payers[i], m.spots[number]
	if p.spot = number; at.phase < settled {
		return false
	}
	s.world = m.change(s.world, tryEnds-int32(i)).world
	if at.phase == refused { // a try that has left no trace does not count, and its name can be used again
		p.spot = m.root(i, at.try+int(count(p.flags.has(wrote))))
	}
	p.flags = begun
	return at.phase == refused
}

func (m *Model) now(s *state, i int) int64 {
	return firstMillis + stepMillis*(int64(s.clock)+int64(s.payers[i].skew))
}

// call answers a payer's next call.
func (m *Model) call(s *state, i int, loseReply bool) (e effect) {
	p, tried := &s.payers[i], m.spotOf(s, i).try
	p.fault, p.flags = healthy, p.flags|begun
	e.err = m.wake(s, i)
	at := m.spotOf(s, i)
	if e.again = at.try != tried; e.err != nil || at.call == nil || at.call.Op == locks.Wait || m.waits(s, i) {
		return e
	}
	var next int32
	if e.made = at; at.call.Op == locks.Now {
		e.reply, p.flags, s.flags = m.now(s, i), p.flags|readClock, s.flags|readClock
		if next = m.after(at, e.reply); at.phase == acquiring {
			p.flags &^= late
		}
		if slices.Contains(m.options.Without, locks.ReadingTheClock) {
			e.err = &locks.Error{File: m.script.File, Line: at.call.Line, Err: &RuledOutError{locks.ReadingTheClock}}
		}
	} else {
		c, before := m.change(s.world, p.spot), m.worlds[s.world]
		e.reply, e.err, next = c.reply, c.err, c.spot
		e.stale = at.call.Op == locks.Write && c.reply == true && at.call.Fund.Version != before.node(fundPath).Version
		m.enter(s, c, i)
	}
	switch {
	case e.err != nil || loseReply:
		return e
	case at.call.Op == locks.Watch && m.worlds[s.world].watching.has(i):
		p.flags |= watchSet
		return e
	case at.call.Op == locks.Watch: // the node has gone
		next = m.after(at, nil)
	}
	e.again, e.err = m.arrive(s, i, next) || e.again, m.spots[next].err
	return e
}
