package judge

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"hongbao/internal/lab/locks"
)

type mutant struct{ change, source string }

// aCall matches the start of a call that reaches a store, a clock or the write.
var aCall = regexp.MustCompile(`\b(redis|sql|zk\.\w+|fence|check|wait|give_up|now)\(`)

// mutantsOf drops each call in turn, as if it had failed and as if it had worked, and swaps each statement that
// has a call with the next of its block.
func mutantsOf(source string) (mutants []mutant) {
	lines := strings.Split(source, "\n")
	indent := func(i int) int { return len(lines[i]) - len(strings.TrimLeft(lines[i], " ")) }
	end := func(i int) int {
		next := i + 1
		for next < len(lines) && indent(next) > indent(i) {
			next++
		}
		return next
	}
	for i, line := range lines {
		code, _, _ := strings.Cut(strings.TrimSpace(line), "  #")
		if indent(i) == 0 {
			continue
		}
		for _, at := range aCall.FindAllStringSubmatchIndex(line, -1) {
			for _, result := range []string{"None", "1"} {
				changed := slices.Clone(lines)
				changed[i] = line[:at[0]] + "(lambda *a, **k: " + result + ")" + line[at[3]:]
				mutants = append(mutants,
					mutant{"drop " + line[at[0]:at[3]] + " in " + code, strings.Join(changed, "\n")})
			}
		}
		if next := end(i); next < len(lines) && indent(next) == indent(i) && !strings.Contains(lines[next], "else:") &&
			aCall.MatchString(strings.Join(lines[i:end(next)], "")) {
			changed := slices.Concat(lines[:i], lines[next:end(next)], lines[i:next], lines[end(next):])
			mutants = append(mutants, mutant{"swap " + code, strings.Join(changed, "\n")})
		}
	}
	return mutants
}

// survivors are the mutants that pass, each with why it is sound after all.
var survivors = map[string]string{
	"exercise-2: drop zk.get in found = zk.get(node)":        "with no lost reply, the node is never our own",
	"exercise-2: swap if found and found.data == me:":        "likewise",
	"exercise-6: swap before = names[names.index(node) - 1]": "the two statements don't depend on each other",
	`exercise-7: swap if redis("SETNX", key, mine):`:         "the delete compares the older reading again",
	`redis-fenced: swap while not redis("SET", key, me, "NX", "PX", lease):`: "a token that was drawn too early " +
		"is refused, and the claim starts again with a higher one",
}

func TestEveryMutantOfASoundLockFailsOrIsKnownToBeSound(t *testing.T) {
	if testing.Short() {
		t.Skip("this makes over a hundred searches")
	}
	var mu sync.Mutex
	passed, total := map[string]bool{}, 0
	try := func(name, source string, options Options) {
		for _, mutant := range mutantsOf(source) {
			t.Run(name+"/"+mutant.change, func(t *testing.T) {
				t.Parallel()
				ctx, enough := context.WithCancel(t.Context())
				defer enough()
				verdict := Error
				if script, err := locks.Compile(name, mutant.source); err == nil {
					verdict = Search(ctx, script, options, Observer{Found: func(Story) { enough() }}).Verdict
				}
				mu.Lock()
				defer mu.Unlock()
				if total++; verdict == Unknown {
					t.Error("the judge could not decide")
				} else if verdict == Pass {
					passed[name+": "+mutant.change] = true
				}
			})
		}
	}
	for _, name := range []string{"sql-row", "redis-fenced", "zk-fenced", "cas"} {
		strategy, _ := locks.Find(name)
		try(name, builtIn(name), OptionsFor(strategy.Rules))
	}
	for _, number := range []int{1, 2, 6, 7} { // the others' answers are among those
		try(locks.Exercises[number-1].Name, soundAnswers[number], exercise(number))
	}
	t.Cleanup(func() {
		got, want := slices.Sorted(maps.Keys(passed)), slices.Sorted(maps.Keys(survivors))
		if t.Logf("%d of %d mutants survive", len(got), total); !slices.Equal(got, want) {
			t.Errorf("the survivors are:\n%s", strings.Join(got, "\n"))
		}
	})
}
