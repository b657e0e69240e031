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

	"hongbao/internal/ladder"
	"hongbao/internal/lesson"
	"hongbao/lockclient"
)

// An answer is a lock made of parts, with a guard on the fund's version unless it has another.
type answer struct {
	acquire, release func(context.Context) error
	guard            func() lockclient.Op
}

func (a answer) Acquire(ctx context.Context) error { return a.acquire(ctx) }
func (a answer) Release(ctx context.Context) error { return a.release(ctx) }

func (a answer) Guards(fund ladder.Reading) []lockclient.Op {
	if a.guard != nil {
		return []lockclient.Op{a.guard()}
	}
	return []lockclient.Op{lockclient.Check(fund.Path, fund.Version)}
}

// from takes the acquire and the release of a lock that the program has.
func from(name string, k *ladder.Kit) answer {
	strategy, _ := ladder.Find(name)
	lock := strategy.New(k)
	return answer{acquire: lock.Acquire, release: lock.Release}
}

var answers = map[string]func(*ladder.Kit) answer{
	"good-1": func(k *ladder.Kit) answer { return from("redis-token", k) },
	"good-2": func(k *ladder.Kit) answer {
		k.Host = k.Owner
		return from("exercise-2", k)
	},
	"good-3": func(k *ladder.Kit) answer { // a second node, whose name no later holder will use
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
	"looks-twice": func(k *ladder.Kit) answer { // exercise 1, with a second look to be sure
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
	"drops-the-lease": func(k *ladder.Kit) answer { return from("redis-setnx", k) },
	"leases-later":    func(k *ladder.Kit) answer { return from("redis-expire", k) },
	"never-unlocks": func(k *ladder.Kit) answer {
		a := from("redis-token", k)
		a.release = func(context.Context) error { return nil }
		return a
	},
	"deletes-any": func(k *ladder.Kit) answer { return from("zk-ephemeral", k) },
}

func TestMain(m *testing.M) {
	for name, build := range answers {
		ladder.Strategies = append(ladder.Strategies, ladder.Strategy{
			Name: name, Exercise: true, Needs: ladder.Redis, New: func(k *ladder.Kit) ladder.Lock { return build(k) },
		})
	}
	os.Exit(m.Run())
}

// flaws lists what is wrong in each column, apart.
func flaws(cells []lesson.Cell) string {
	var found []string
	for _, cell := range cells {
		for _, trial := range cell.Trials {
			holds, money := trial.Breaches > 0, trial.Money != lesson.Exact
			for flaw, has := range map[string]bool{"holds": holds, "money": money, "progress": !holds && !money && !trial.Passes()} {
				if has {
					found = append(found, string(cell.Column)+":"+flaw)
				}
			}
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), " ")
}

func judge(t *testing.T, want map[string]string) {
	lab := innerLab(t)
	sideBySide(t, slices.Sorted(maps.Keys(want)), func(t *testing.T, name string) {
		cells, err := lab.Matrix(t.Context(), []string{name}, nil)
		must(t, err)
		if got := flaws(cells); got != want[name] || lesson.Passes(cells) != (got == "") {
			t.Fatalf("the flaws are %q, want %q:\n%s", got, want[name], judgement(cells))
		}
	})
}

func TestTheJudgeRejectsEachExerciseForItsOwnFlawAndPassesItsCure(t *testing.T) {
	t.Parallel()
	judge(t, map[string]string{
		"exercise-1": "crash:holds rush:holds",
		"exercise-2": "crash:holds freeze:holds hang:holds rush:holds",
		"exercise-3": "freeze:money",
		"good-1":     "", "good-2": "", "good-3": "",
	})
}

func TestTheJudgeRejectsHalfCures(t *testing.T) {
	if os.Getenv("CI") != "true" {
		t.Skip("this waits out several stuck locks; set CI=true")
	}
	judge(t, map[string]string{
		"looks-twice":     "crash:holds rush:holds",
		"drops-the-lease": "crash:progress",
		"leases-later":    "crash:progress freeze:holds hang:holds",
		"deletes-any":     "freeze:holds",
		"never-unlocks":   "rush:progress",
	})
}
