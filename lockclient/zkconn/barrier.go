package zkconn

import (
	"context"
	"errors"

	"github.com/go-zookeeper/zk"
)

const neverExists = "/lockclient-barrier/never-exists"

type barrier struct {
	passed chan struct{}
	err    error
}

// barriers has at most one barrier in flight. Those who arrive meanwhile share
// the next, since one that was sent before they came proves nothing to them.
type barriers struct {
	running bool
	next    *barrier
}

// Barrier returns once this client's reads show every write that was complete
// when it was called. It makes a write that fails, because a follower can lag and
// a deposed leader answers Sync with old data, but no write passes without a quorum.
func (c *Conn) Barrier(ctx context.Context) error {
	c.mu.Lock()
	if c.barriers.next == nil {
		c.barriers.next = &barrier{passed: make(chan struct{})}
	}
	b := c.barriers.next
	if !c.barriers.running {
		c.barriers.running = true
		go c.runBarriers()
	}
	c.mu.Unlock()
	select {
	case <-b.passed:
		return b.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Conn) runBarriers() {
	for {
		c.mu.Lock()
		b := c.barriers.next
		c.barriers = barriers{running: b != nil}
		c.mu.Unlock()
		if b == nil {
			return
		}
		_, err := retry(context.Background(), c, func(conn *zk.Conn) (struct{}, error) {
			return struct{}{}, conn.Delete(neverExists, AnyVersion)
		})
		if !errors.Is(err, ErrNoNode) {
			b.err = err
		}
		close(b.passed)
	}
}
