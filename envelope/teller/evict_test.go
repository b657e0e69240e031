package teller_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/teller"
	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
)

// stall hangs a replica, whose heartbeat goes on unless harm stops that too, and
// returns how long a claim on another replica then waits.
func stall(s *scene, holder bool, harm func(*replica)) time.Duration {
	victim, healthy := s.replica("victim"), s.replica("healthy")
	var ann, bo <-chan reply
	var release func()
	var struck time.Time
	if holder {
		ann, release = victim.stopped(s.ctx, teller.BeforeCommit, "ann")
		harm(victim)
		struck = time.Now()
		bo = healthy.begin(s.ctx, "bo")
	} else {
		unblock := s.block()
		_, release = victim.stopAt(teller.AfterLock)
		ann = victim.begin(s.ctx, "ann")
		s.awaitQueue("witness", "victim")
		bo = healthy.begin(s.ctx, "bo")
		s.awaitQueue("witness", "victim", "healthy")
		harm(victim)
		struck = time.Now()
		unblock()
	}
	s.hears(envelope.Won, bo)
	waited := time.Since(struck)

	victim.link.Restore()
	release()
	receive(s, "the victim's answer", ann)
	victim.insist("ann", "bo")
	s.judge()
	return waited
}

func eachStall(visit func(name string, measure func(*scene) time.Duration)) {
	for _, harm := range []struct {
		name string
		do   func(*replica)
	}{
		{"cut off", func(r *replica) { r.link.Cut() }},
		{"frozen", func(r *replica) { r.link.Freeze() }},
		{"hung", func(*replica) {}},
	} {
		visit(harm.name+" holder", func(s *scene) time.Duration { return stall(s, true, harm.do) })
		visit(harm.name+" waiter", func(s *scene) time.Duration { return stall(s, false, harm.do) })
	}
}

func TestPayoutsResumeLongBeforeAStuckSessionEnds(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		cases := map[string]func(*testing.T){}
		eachStall(func(name string, measure func(*scene) time.Duration) {
			cases[name] = func(t *testing.T) {
				if waited := measure(newScene(t, z, 5)); waited < teller.MinPatience || waited > sessionTimeout/2 {
					t.Errorf("payouts stalled for %v; the patience is %v and the session %v", waited,
						teller.MinPatience, sessionTimeout)
				}
			}
		})
		together(t, cases)
	})
}

func BenchmarkStall(b *testing.B) {
	z := testbed.Apache(b)
	eachStall(func(name string, measure func(*scene) time.Duration) {
		b.Run(name, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				worst = max(worst, measure(newScene(b, z, 5)))
			}
			b.ReportMetric(float64(worst.Milliseconds()), "worst-stall-ms")
		})
	})
}

func TestAReplicaOnASlowLinkIsPaidAmongFastOnes(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 100_000)
	slow, fast := s.replica("slow"), s.replica("fast")
	slow.pay("ann")
	ctx, stop := context.WithCancel(s.ctx)
	var rival sync.WaitGroup
	defer rival.Wait()
	defer stop()
	rival.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			fast.ask(s.ctx, fmt.Sprint("fast", i))
			time.Sleep(50 * time.Millisecond)
		}
	})
	slow.link.Slow(teller.MinPatience * 3 / 5) // a turn takes at least two writes at the head
	slow.expect(envelope.Won, "bo")
	if slow.lost.Load() == 0 {
		t.Error("the link was not slow enough to cost the replica its place")
	}
	stop()
	rival.Wait()
	s.judge()
}

// Every turn outlasts the first patience, so with a fixed one the two would evict each other for ever.
func TestOverloadedReplicasDoNotEvictEachOtherToAStandstill(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 5)
	r1, r2 := s.replica("r1"), s.replica("r2")
	crawl := func(point teller.Step) {
		if point == teller.BeforeCommit {
			time.Sleep(teller.MinPatience * 8 / 5)
		}
	}
	r1.trap.Store(&crawl)
	r2.trap.Store(&crawl)
	ann, bo := r1.begin(s.ctx, "ann"), r2.begin(s.ctx, "bo")
	s.hears(envelope.Won, ann)
	s.hears(envelope.Won, bo)
	if r1.lost.Load()+r2.lost.Load() == 0 {
		t.Error("the turns were not slow enough to cost a replica its place")
	}
	s.judge()
}

func TestAStuckHolderIsEvictedFromAQueueOfAHundred(t *testing.T) {
	t.Parallel()
	s := newScene(t, testbed.Builtin(t), 200)
	stuck, release := s.replica("stuck").stopped(s.ctx, teller.BeforeCommit, "ann")
	var answers []<-chan reply
	for _, name := range crowd("r", 99) {
		answers = append(answers, s.replica(name).begin(s.ctx, name))
	}
	for _, answer := range answers {
		s.hears(envelope.Won, answer)
	}
	release()
	s.hears(envelope.Won, stuck)
	s.judge()
}

// BenchmarkStallAmongAHundred stops a holder while a hundred replicas take turns as fast as they can.
func BenchmarkStallAmongAHundred(b *testing.B) {
	z, worst := testbed.Apache(b), time.Duration(0)
	for b.Loop() {
		s := newScene(b, z, 1_000_000)
		ctx, stop := context.WithCancel(s.ctx)
		var victim *replica
		var paid atomic.Int64
		var callers sync.WaitGroup
		for _, name := range crowd("r", 100) {
			r := s.replica(name)
			victim = r
			callers.Go(func() {
				for i := 0; r.ask(ctx, fmt.Sprint(name, "-", i)).err == nil; i++ {
					paid.Add(1)
				}
			})
		}
		testbed.Eventually(b, "the queue is moving", func() bool { return paid.Load() > 1000 })
		reached, release := victim.stopAt(teller.AfterRead)
		receive(s, "the victim's turn", reached)
		began := time.Now()
		time.Sleep(50 * time.Millisecond) // for the answers of earlier turns
		for before := paid.Load(); paid.Load() == before; {
			time.Sleep(time.Millisecond)
		}
		worst = max(worst, time.Since(began))
		release()
		stop()
		callers.Wait()
	}
	b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
}
