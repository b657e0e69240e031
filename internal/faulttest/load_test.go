package faulttest

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"hongbao/envelope"
	"hongbao/internal/testbed"
	"hongbao/web/api"
)

const (
	workers = 8
	// A wave is the most new users that one flow lets in. Rationing them
	// keeps the envelope open to the last fault, however fast the machine is.
	wave = 120
)

// A load claims, asks again, reads and looks up, on replicas chosen at random.
type load struct {
	*scene
	clients       []*api.Client
	stop          func()
	users, limit  atomic.Int64
	paid, refused atomic.Int64
}

func (s *scene) startLoad(clients []*api.Client) *load {
	var stopped atomic.Bool
	var running sync.WaitGroup
	l := &load{scene: s, clients: clients, stop: func() {
		stopped.Store(true)
		running.Wait()
	}}
	s.Cleanup(l.stop)
	for worker := range uint64(workers) {
		running.Go(func() {
			for random, pending := rand.New(rand.NewPCG(worker, 1)), ""; !stopped.Load(); {
				pending = l.call(random, pending)
			}
		})
	}
	return l
}

// call makes one call. A new user who got no outcome is returned, to be asked for again.
func (l *load) call(random *rand.Rand, pending string) (stillPending string) {
	via, users := l.clients[random.IntN(len(l.clients))], l.users.Load()
	// A recent user's claim is the likeliest to be under way on another replica.
	earlier := fmt.Sprint("user", max(1, users-random.Int64N(1<<random.IntN(10))))
	switch choice := random.IntN(8); {
	case choice == 0:
		_, _ = l.read(via) // the scene keeps what it showed
	case choice == 1:
		l.lookUp(via, earlier)
	case choice == 2 || (pending == "" && users >= l.limit.Load()):
		l.claim(via, earlier)
	default:
		if pending == "" {
			pending = fmt.Sprint("user", l.users.Add(1))
		}
		if outcome := l.claim(via, pending); outcome.Paid() {
			l.paid.Add(1)
			return ""
		} else if outcome == envelope.Empty {
			l.refused.Add(1)
			return ""
		}
	}
	time.Sleep(10 * time.Millisecond) // keeps the history short enough to check
	return pending
}

// flow waits for new users to be paid, and lets in more as it returns, so that
// what comes next strikes while money moves.
func (l *load) flow() {
	l.Helper()
	goal := l.paid.Load() + wave/4
	l.limit.Store(l.users.Load() + wave/4 + workers)
	testbed.Eventually(l, "money moves", func() bool { return l.paid.Load() >= goal })
	l.limit.Store(l.users.Load() + wave/2)
}

// finish drains the envelope and judges the history.
func (l *load) finish() {
	l.Helper()
	l.limit.Store(1 << 62)
	testbed.Eventually(l, "the envelope is drained", func() bool { return l.refused.Load() >= workers })
	l.stop()
	l.judge(l.clients[0])
}
