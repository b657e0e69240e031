package soak

import (
	"context"
	"flag"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"hongbao/loadgen/check"
)

var (
	seeds     = flag.Uint64("seeds", 300, "how many seeds to run")
	firstSeed = flag.Uint64("first-seed", 1, "the seed to begin with")
)

// loadLasts is how long faults begin and callers ask, in virtual time.
const loadLasts = 6 * time.Second

func TestNoScheduleOfFaultsBreaksAPromise(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // each connection of the zk package takes 3 MB
	count := *seeds
	if testing.Short() {
		count /= 10
	}
	var next atomic.Uint64
	var seen tally
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1) - 1; n < count && !t.Failed(); n = next.Add(1) - 1 {
				synctest.Test(t, func(t *testing.T) { play(t, *firstSeed+n, &seen) })
			}
		})
	}
	workers.Wait()
	t.Logf("%d seeds: %v", count, seen.counts)
	for _, outcome := range []string{"won", "repeat", "empty", "expired", string(check.Busy), string(check.Unknown)} {
		if count >= 30 && !t.Failed() && seen.counts[outcome] == 0 {
			t.Errorf("nobody heard %q, so the schedules are too mild", outcome)
		}
	}
}

func play(t *testing.T, seed uint64, seen *tally) {
	random := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(t, seed, random)
	defer w.end()
	for len(w.accounts()) == 0 {
		w.send(context.Background(), random)
	}
	w.takeBackup()
	for i := range w.replicas { // so that each has a list to keep up to date
		_, _ = w.replicas[i].Load().store.IDs(context.Background(), true, "", 1)
	}

	load, stop := context.WithTimeout(context.Background(), loadLasts)
	defer stop()
	for caller := range uint64(2 + random.IntN(4)) {
		w.running.Go(func() { w.call(load, rand.New(rand.NewPCG(seed, caller+1))) })
	}
	w.plan(random, loadLasts, seen.add)
	w.running.Wait()
	w.drain(random)
	w.judgeAtRest()
	for _, b := range w.accounts() {
		for _, a := range b.answers {
			seen.add(string(a.Outcome))
		}
	}
}

// A tally counts faults and outcomes over all runs.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what]++
}
