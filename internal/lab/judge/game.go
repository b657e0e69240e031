package judge

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"hongbao/internal/lab/locks"
)

// A Game is a schedule that somebody has chosen, with a picture of each moment.
type Game struct {
	Listing string  `json:"listing"` // the code whose lines the scenes name
	Scenes  []Scene `json:"scenes"`  // the start, and one after each move
	// Problem says why the schedule was not played to its end.
	Problem locks.Text `json:"problem,omitzero"`
}

// MaxMoves bounds a game.
const MaxMoves = 120

// Code is a move in a link: "2" is r2's call, "f2" freezes r2, "t" is time, "o1" loses one write of Redis's, and
// "j0" has the clock of the first Redis server jump.
func (m Move) Code() string {
	switch {
	case m.Kind == Time:
		return "t"
	case m.Kind == Failover:
		return fmt.Sprint("o", m.Redis)
	case m.Payer == NoPayer:
		return fmt.Sprint("j", m.Redis)
	}
	return fmt.Sprint(map[Kind]string{Crash: "c", Freeze: "f", Hang: "h", Resend: "r", Clock: "k"}[m.Kind], m.Payer+1)
}

// Schedule is the codes of the story's moves, with a dot between each two.
func (s Story) Schedule() string {
	codes := make([]string, len(s.Steps))
	for i, step := range s.Steps {
		codes[i] = step.Code()
	}
	return strings.Join(codes, ".")
}

// Play makes the moves of a schedule, in the form of [Story.Schedule], as far as they can be made.
func (m *Model) Play(schedule string) Game {
	s, shown := m.start(), locks.WithRoutine(m.script.Source)
	game, stage := Game{Listing: shown.Text}, &stage{Model: m, shown: shown}
	game.Scenes = append(game.Scenes, stage.opening(&s))
	for i, code := range strings.FieldsFunc(schedule, func(r rune) bool { return r == '.' }) {
		moves := m.moves(&s, nil)
		chosen := slices.IndexFunc(moves, func(move Move) bool { return move.Code() == code })
		if i == MaxMoves {
			game.Problem = say("A game has at most %d moves.", "一局最多 %d 步。", MaxMoves)
			break
		} else if chosen < 0 {
			game.Problem = say("Move %d, %.8q, can't be made with this lock.", "第 %d 步 %.8q 在这把锁上走不通。", i+1, code)
			break
		}
		before := s
		step, e := m.tell(&s, moves[chosen])
		scene := stage.after(step, e, &before, &s)
		broken, err := m.breaks(&s, step.Move, e)
		if err = cmp.Or(e.err, err); err != nil {
			game.Problem = locks.Verbatim(err.Error())
			break
		}
		for _, rule := range broken {
			scene.Broken = append(scene.Broken, Breach{rule, m.ending(rule, s)})
		}
		game.Scenes = append(game.Scenes, scene)
	}
	return game
}

// breaks lists the rules that are broken after a move, by the tests that the search makes.
func (m *Model) breaks(s *state, move Move, e effect) (broken []Rule, err error) {
	if e.stale {
		broken = append(broken, Money)
	}
	if m.hasTwoHolders(s) {
		broken = append(broken, Exclusion)
	}
	stuck, err := m.isStuck(s, move, e)
	if stuck {
		broken = append(broken, Progress)
	}
	return broken, err
}

func (m *Model) hasTwoHolders(s *state) bool {
	return !m.options.Lockless && bits.OnesCount8(uint8(m.holders(s))) > 1
}

func (m *Model) isStuck(s *state, move Move, e effect) (bool, error) {
	if e.err != nil || !m.mayBeStuck(s, move, e) {
		return false, e.err
	}
	stranded, err := m.stranded(*s)
	return err == nil && stranded != 0, err
}
