package judge

import (
	"fmt"
	"maps"
	"math/bits"
	"testing"

	"hongbao/internal/lab/locks"
)

// plainSearch makes every move in every state, merges no spots and forgets nothing. Only the passing of time is
// bounded. It returns the length of the shortest schedule that breaks money or exclusion, and 0 for progress,
// which it reads off the whole graph: a state is stuck if no path from it with no new fault ends all claims.
func plainSearch(t *testing.T, script *locks.Script, options Options) map[Rule]int {
	const maxPasses, sparePasses = 2, 2
	type node struct {
		state
		passes int
	}
	m := NewModel(script, options)
	m.noShortcuts, m.numbering, m.maxPolls = true, true, 1 // with no shortcuts, each poll grows the tree
	nodes, depths, broken := []node{{state: m.start()}}, []int{0}, map[Rule]int{}
	numbers, sources := map[node]int{nodes[0]: 0}, map[int][]int{}
	note := func(rule Rule, depth int) {
		if _, known := broken[rule]; !known {
			broken[rule] = depth
		}
	}
	var canFinish []int
	for number := 0; number < len(nodes); number++ {
		if len(nodes) > 1_000_000 {
			t.Fatal("the plain search has no end")
		}
		from := nodes[number]
		if m.unfinished(&from.state) == 0 {
			canFinish = append(canFinish, number)
		}
		for _, move := range m.moves(&from.state, nil) {
			next := from
			if next.passes += int(count(move.Kind == Time)); next.passes > maxPasses+sparePasses {
				continue
			}
			e := m.apply(&next.state, move)
			if e.err != nil {
				t.Fatal(e.err)
			}
			if e.stale {
				note(Money, depths[number]+1)
			}
			if !options.Lockless && bits.OnesCount8(uint8(m.holders(&next.state))) > 1 {
				note(Exclusion, depths[number]+1)
			}
			if _, known := numbers[next]; !known {
				numbers[next], nodes, depths = len(nodes), append(nodes, next), append(depths, depths[number]+1)
			}
			if move.Kind == Call || move.Kind == Time && from.faults > 0 {
				sources[numbers[next]] = append(sources[numbers[next]], number)
			}
		}
	}
	finishes := map[int]bool{}
	for ; len(canFinish) > 0; canFinish = canFinish[1:] {
		if number := canFinish[0]; !finishes[number] {
			finishes[number], canFinish = true, append(canFinish, sources[number]...)
		}
	}
	for number, n := range nodes {
		if !finishes[number] && n.passes <= maxPasses {
			broken[Progress] = 0
		}
	}
	return broken
}

func TestTheSearchAgreesWithAPlainOneOnTwoPayers(t *testing.T) {
	sources := map[string]string{"looks again": queueThatLooksAgain, "watchdog": leaseWithAWatchdog,
		"guarded": guardedLease}
	for name := range verdicts {
		sources[name] = builtIn(name)
	}
	for i, mutant := range mutantsOf(builtIn("redis-fenced")) {
		sources[fmt.Sprint("mutant ", i)] = mutant.source
	}
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script, err := locks.Compile(name, source)
			strategy, _ := locks.Find(name)
			for _, faults := range [][]Kind{Faults[:3], {Freeze}, {Resend, Failover, Clock}} {
				options := OptionsFor(strategy.Rules)
				options.Payers, options.Faults = 2, faults
				if faults[0] == Resend || script != nil && script.Uses("now") { // or the plain search takes minutes
					options.MaxFaults = 1
				}
				result := judged(t, source, options)
				// an error, or payers who can spoil each other's tries for ever
				if err != nil || result.Reason.EN != "" {
					continue
				}
				got := map[Rule]int{}
				for _, story := range result.Stories {
					got[story.Rule] = len(story.Steps) * int(count(story.Rule != Progress))
				}
				if want := plainSearch(t, script, options); !maps.Equal(got, want) {
					t.Errorf("with %v, the search finds %v and the plain one %v", faults, got, want)
				}
			}
		})
	}
}
