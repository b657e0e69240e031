//go:build unix

package faulttest

import (
	"slices"
	"sync"
	"testing"
	"time"

	"hongbao/envelope/store"
	"hongbao/internal/cluster"
	"hongbao/internal/testbed"
	"hongbao/lockclient"
	"hongbao/web/api"
)

// A pair is two replica processes. The first gets the signals.
type pair struct {
	replicas        *cluster.Replicas
	victim, healthy *api.Client
	store           *store.Store
}

func newPair(t testing.TB, z *cluster.ZooKeeper) pair {
	replicas, clients := start(t, cluster.ReplicaOptions{ZK: z.Addr(), Count: 2})
	client, err := lockclient.Dial(t.Context(), z.Addr(),
		lockclient.Options{Owner: "witness", ConnectTimeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return pair{replicas, clients[0], clients[1], store.New(client, store.DefaultRoot)}
}

func (p pair) queueIs(s *scene, owners ...string) bool {
	queue, err := p.healthy.Queue(s.ctx, s.envelope.ID)
	s.ok(err)
	return slices.EqualFunc(queue, owners, func(c api.Contender, owner string) bool { return c.Owner == owner })
}

// stallBehindHolder stops the victim under load until it is caught with the lock, at whatever step.
func (p pair) stallBehindHolder(s *scene, kill bool) time.Duration {
	l := s.startLoad([]*api.Client{p.victim})
	var struck time.Time
	testbed.Eventually(s, "the victim is stopped while it holds the lock", func() bool {
		s.ok(p.replicas.Resume(0))
		l.flow()
		struck = time.Now()
		s.ok(p.replicas.Pause(0))
		s.ok(p.store.Client().Barrier(s.ctx)) // lets a commit that is on its way arrive
		return p.queueIs(s, "r1")
	})
	if kill {
		s.ok(p.replicas.Kill(0))
	}
	s.insist(p.healthy, "bo")
	waited := time.Since(struck)
	p.revive(s, kill)
	l.stop()
	return waited
}

func (p pair) stallBehindWaiter(s *scene, kill bool) time.Duration {
	hold, err := p.store.Client().Lock(s.ctx, p.store.LockPath(s.envelope.ID), lockclient.LockOptions{})
	s.ok(err)
	var ann, bo sync.WaitGroup
	ann.Go(func() { s.claim(p.victim, "ann") })
	testbed.Eventually(s, "the victim waits", func() bool { return p.queueIs(s, "witness", "r1") })
	bo.Go(func() { s.claim(p.healthy, "bo") })
	testbed.Eventually(s, "both wait", func() bool { return p.queueIs(s, "witness", "r1", "r2") })
	struck := time.Now()
	if kill {
		s.ok(p.replicas.Kill(0))
	} else {
		s.ok(p.replicas.Pause(0))
	}
	s.ok(hold.Unlock(s.ctx))
	bo.Wait()
	s.insist(p.healthy, "bo")
	waited := time.Since(struck)
	p.revive(s, kill)
	ann.Wait()
	return waited
}

func (p pair) revive(s *scene, killed bool) {
	if killed {
		s.ok(p.replicas.Start(s.ctx, 0))
	} else {
		s.ok(p.replicas.Resume(0))
	}
	s.insist(p.victim, "ann")
}

type stall struct {
	name string
	play func(pair, *scene, bool) time.Duration
	kill bool
}

var stalls = []stall{
	{"SIGKILL holder", pair.stallBehindHolder, true},
	{"SIGSTOP holder", pair.stallBehindHolder, false},
	{"SIGKILL waiter", pair.stallBehindWaiter, true},
	{"SIGSTOP waiter", pair.stallBehindWaiter, false},
}

func (c stall) measure(t testing.TB, p pair) time.Duration {
	s := newScene(t, p.healthy, api.MaxListRows)
	waited := c.play(p, s, c.kill)
	s.judge(p.healthy)
	return waited
}

func TestPayoutsResumeLongBeforeASignalledReplicasSessionEnds(t *testing.T) {
	t.Parallel()
	testbed.EachZooKeeper(t, func(t *testing.T, z *cluster.ZooKeeper) {
		p := newPair(t, z)
		for _, c := range stalls {
			t.Run(c.name, func(t *testing.T) {
				if waited := c.measure(t, p); waited > sessionTimeout/2 {
					t.Errorf("payouts stalled for %v, with a session of %v", waited, sessionTimeout)
				}
			})
		}
	})
}

func BenchmarkStall(b *testing.B) {
	p := newPair(b, testbed.Apache(b))
	for _, c := range stalls {
		b.Run(c.name, func(b *testing.B) {
			var waits []time.Duration
			for b.Loop() {
				waits = append(waits, c.measure(b, p))
			}
			b.ReportMetric(float64(slices.Max(waits).Milliseconds()), "worst-stall-ms")
		})
	}
}
