package teller

import (
	"sync"
	"time"
)

// How long a replica may stay at the head of a queue before a waiter evicts it.
const (
	MinPatience = 500 * time.Millisecond
	maxPatience = 8 * time.Second
)

// patience grows when this replica is evicted, so that a slow link or a loaded
// machine never evicts itself to a standstill, and shrinks once turns are quick.
type patience struct {
	mu    sync.Mutex
	value time.Duration
}

func (p *patience) current() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.value, MinPatience)
}

// evicted doubles what the lost node declared, not the present value, so that one
// pause which costs many envelopes their place counts once.
func (p *patience) evicted(declared time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.value = max(p.value, min(2*declared, maxPatience))
}

// committed halves the patience if half would have been ample. Waiters see us at
// the head for longer than we hold the lock, by the time that the news takes to reach us.
func (p *patience) committed(held time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if 8*held < p.value {
		p.value /= 2
	}
}
