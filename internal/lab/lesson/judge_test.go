package lesson_test

// This file gives away the answers to the tutorial's exercises.

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"hongbao/internal/lab/lesson"
	"hongbao/internal/lab/locks"
	"hongbao/lockclient"
)

// An answer is a lock made of parts, with a guard on the fund's version unless it has another.
type answer struct {
	acquire, release func(context.Context) error
	guard            func() lockclient.Op
}

func (a answer) Acquire(ctx context.Context) error { return a.acquire(ctx) }
func (a answer) Release(ctx context.Context) error { return a.release(ctx) }

func (a answer) Guards(fund locks.Reading) []lockclient.Op {
	if a.guard != nil {
		return []lockclient.Op{a.guard()}
	}
	return []lockclient.Op{lockclient.Check(fund.Path, fund.Version)}
}

// from takes the acquire and the release of a lock that the program has.
func from(name string, k *locks.Kit) answer {
	strategy, _ := locks.Find(name)
	lock := strategy.New(k)
	return answer{acquire: lock.Acquire, release: lock.Release}
}

var answers = map[string]func(*locks.Kit) answer{
	"good-1": func(k *locks.Kit) answer { return from("redis-token", k) },
	"good-2": func(k *locks.Kit) answer {
		k.Host = k.Owner
		return from("exercise-2", k)
	},
	"good-3": func(k *locks.Kit) answer { // a second node, whose name no later holder will use
		a, proof := from("exercise-3", k), k.Path+"/proof-"+k.Owner
		acquire, release := a.acquire, a.release
		a.acquire = func(ctx context.Context) error {
			if err := k.ZK.CreateEphemeral(ctx, proof, k.Owner); err != nil {
				return err
			}
			return acquire(ctx)
		}
		a.release = func(ctx context.Context) error { return errors.Join(release(ctx), k.ZK.Delete(ctx, proof)) }
		a.guard = func() lockclient.Op { return lockclient.Check(proof, lockclient.AnyVersion) }
		return a
	},
	"looks-twice": func(k *locks.Kit) answer { // exercise 1, with a second look to be sure
		a := from("exercise-1", k)
		acquire := a.acquire
		a.acquire = func(ctx context.Context) error {
			for !errors.Is(k.Redis.Do(ctx, "GET", k.Key).Err(), redis.Nil) {
				if err := k.Wait(ctx); err != nil {
					return err
				}
			}
			return acquire(ctx)
		}
		return a
	},
	"drops-the-lease": func(k *locks.Kit) answer { return from("redis-setnx", k) },
	"never-unlocks": func(k *locks.Kit) answer {
		a := from("redis-token", k)
		a.release = func(context.Context) error { return nil }
		return a
	},
	"deletes-any": func(k *locks.Kit) answer { return from("zk-ephemeral", k) },
}

func TestMain(m *testing.M) {
	for name, build := range answers {
		locks.Strategies = append(locks.Strategies, locks.Strategy{
			Name: name, Exercise: true, Needs: locks.Redis, New: func(k *locks.Kit) locks.Lock { return build(k) },
		})
	}
	os.Exit(m.Run())
}

// flaws lists what is wrong, and in which columns.
func flaws(cells []lesson.Cell) map[string][]lesson.Column {
	found := map[string][]lesson.Column{}
	for _, cell := range cells {
		for _, trial := range cell.Trials {
			holds, money := trial.Breaches > 0, trial.Money != lesson.Exact
			for flaw, has := range map[string]bool{"holds": holds, "money": money,
				"progress": !holds && !money && !trial.Passes()} {
				if has {
					found[flaw] = append(found[flaw], cell.Column)
				}
			}
		}
	}
	return found
}

// judge takes each lock's one flaw and the column that must show it, as in "holds rush".
// A race may show in other columns too, by chance.
func judge(t *testing.T, want map[string]string) {
	lab := innerLab(t)
	sideBySide(t, slices.Sorted(maps.Keys(want)), func(t *testing.T, name string) {
		cells, err := lab.Matrix(t.Context(), []string{name}, nil)
		must(t, err)
		flaw, column, flawed := strings.Cut(want[name], " ")
		got := flaws(cells)
		right := len(got) == 0
		if flawed {
			right = len(got) == 1 && slices.Contains(got[flaw], lesson.Column(column))
		}
		if !right || lesson.Passes(cells) == flawed {
			t.Fatalf("the flaws are %v, want %q:\n%s", got, want[name], judgement(cells))
		}
	})
}

func TestTheJudgeRejectsEachExerciseForItsOwnFlawAndPassesItsCure(t *testing.T) {
	t.Parallel()
	judge(t, map[string]string{
		"exercise-1": "holds rush",
		"exercise-2": "holds rush",
		"exercise-3": "money freeze",
		"good-1":     "", "good-2": "", "good-3": "",
	})
}

func TestTheJudgeRejectsHalfCures(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("this waits out several stuck locks; set CI=true")
	}
	judge(t, map[string]string{
		"looks-twice":     "holds rush",
		"drops-the-lease": "progress crash",
		"deletes-any":     "holds freeze",
		"never-unlocks":   "progress rush",
	})
}
