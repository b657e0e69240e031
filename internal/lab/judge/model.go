package judge

import (
	"slices"
	"strings"

	"hongbao/internal/lab/locks"
)

// A Model is a lock with its options, and all that has been worked out about it so far. It is not safe for
// concurrent use.
type Model struct {
	script  *locks.Script
	options Options

	numbering, polls, readsClock bool // whether the script may make sequential nodes, call wait, and call now
	noShortcuts                  bool
	maxPolls                     int // how far ahead it looks for a payer to lose patience

	spots  []*spot
	roots  map[rootKey]int32
	places map[placeKey]int32

	worlds          []*world
	worldNumbers    map[string]int32
	contentsNumbers map[string]int32
	changes         map[cause]change
	impatience      map[poll]bool
}

// NewModel returns the model of a script. The options must have passed [Options.Check].
func NewModel(script *locks.Script, options Options) *Model {
	return &Model{
		script: script, options: options, maxPolls: maxRounds,
		numbering: script.MayNumberNodes(), polls: script.Uses("wait"), readsClock: script.Uses("now"),
		roots: map[rootKey]int32{}, places: map[placeKey]int32{},
		worldNumbers: map[string]int32{}, contentsNumbers: map[string]int32{}, changes: map[cause]change{},
		impatience: map[poll]bool{},
	}
}

func (m *Model) allows(fault Kind) bool { return slices.Contains(m.options.Faults, fault) }

// A state is everything about one moment of a schedule. It is a small value, since a search keeps millions.
type state struct {
	world  int32
	faults uint8 // so far
	clock  uint8 // how often time has passed after somebody had read it
	flags  flags
	dealt  uint8 // the search's own: 1 + the last payer struck for the time that is about to pass, or 0
	payers [MaxPayers]payer
}

type payer struct {
	spot  int32
	fault fault
	flags flags
	skew  uint8 // how often its own clock has jumped
}

// A fault keeps a payer out. A hang or a freeze ends with the payer's next move.
type fault uint8

const (
	healthy fault = iota
	hung
	frozen
	crashed
)

type flags uint8

const (
	begun     flags = 1 << iota
	news            // a store has changed since it last waited, so wait() returns at once
	watchSet        // it is in zk.wait, and has set its watch
	expired         // its lease or its session has ended in this try
	late            // time has passed since it read the clock, which it has not read again on its way to the lock
	readClock       // in this try. Of a state: somebody has read the present time
	wrote           // it has changed a store in this try. Of a state: somebody has since time last passed
)

// lapsed is what excuses a payer for letting another in.
const lapsed = expired | late

func (f flags) has(other flags) bool { return f&other != 0 }

func (m *Model) start() state {
	s := state{world: m.number(newWorld())}
	for i := range m.options.Payers {
		s.payers[i].spot = m.root(i, 0)
	}
	return s
}

// number returns the one number of a world and all that are like it.
func (m *Model) number(w *world) int32 {
	contents, whole := w.describe()
	if number, known := m.worldNumbers[whole]; known {
		return number
	}
	if _, known := m.contentsNumbers[contents]; !known {
		m.contentsNumbers[contents] = int32(len(m.contentsNumbers))
	}
	w.contents, w.watching = m.contentsNumbers[contents], 0
	for _, n := range w.nodes {
		w.watching |= n.watchers
	}
	m.worldNumbers[whole], m.worlds = int32(len(m.worlds)), append(m.worlds, w)
	return int32(len(m.worlds) - 1)
}

// A cause is something that is done to a world: the call of a spot, or one of the events, with its argument.
type cause struct {
	world, what int32
}

// The events. An argument of up to 255 is taken away from one.
const (
	tryEnds int32 = -256 * (iota + 1)
	payerCrashes
	timePasses
	redisFailsOver
	redisClockJumps
)

// A change is what comes of a cause.
type change struct {
	world  int32
	lapsed payers
	spot   int32 // to which the call's reply leads, or 0 if that is not yet known
	*outcome
}

// An outcome is how a call was answered.
type outcome struct {
	reply any
	err   error
}

// change works each cause out only once.
func (m *Model) change(from int32, what int32) change {
	c, known := m.changes[cause{from, what}]
	if known {
		return c
	}
	w := m.worlds[from].clone()
	switch event, argument := what/256*256, int(-what%256); {
	case what >= 0:
		c.outcome = m.answer(w, m.spots[what])
		if c.err == nil && m.spots[what].call.Op != locks.Watch {
			c.spot = m.after(m.spots[what], c.reply)
		}
	case event == timePasses:
		c.lapsed = w.passTime(payers(argument))
	case event == redisFailsOver:
		w.failOver(argument)
	case event == redisClockJumps:
		c.lapsed = w.expire(func(k key) bool { return k.server == argument })
	default:
		w.endTry(only(argument), event == payerCrashes)
	}
	c.world = m.number(w)
	m.changes[cause{from, what}] = c
	return c
}

// A RuledOutError says that a lock has used what its exercise rules out.
type RuledOutError struct{ Means locks.Means }

func (e *RuledOutError) Error() string {
	return "that breaks a rule of this exercise: " + e.Means.Rule().EN
}

func (m *Model) answer(w *world, s *spot) *outcome {
	reply, err := w.answer(s.call, only(s.payer), m)
	op := s.call.Op
	for means, used := range map[locks.Means]bool{
		locks.UsingRedis:     op == locks.Redis,
		locks.UsingSQL:       op == locks.SQL,
		locks.UsingZooKeeper: op == locks.Fence || strings.HasPrefix(string(op), "zk.") && s.call.Path != fundPath,
		locks.EphemeralNodes: s.call.Ephemeral,
		locks.ExpiringKeys:   slices.ContainsFunc(w.keys, func(k key) bool { return k.leaseMillis > 0 }),
	} {
		if used && slices.Contains(m.options.Without, means) {
			err = &RuledOutError{means}
		}
	}
	if err != nil {
		return &outcome{err: &locks.Error{File: m.script.File, Line: s.call.Line, Err: err}}
	}
	return &outcome{reply: reply}
}
