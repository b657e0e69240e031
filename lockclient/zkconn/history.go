package zkconn

import (
	"context"
	"errors"

	"github.com/go-zookeeper/zk"
)

// ErrDisconnected is the cause with which a context from [Conn.History] ends.
var ErrDisconnected = errors.New("the connection to ZooKeeper broke")

// History waits for a server, and returns a context that ends when the connection to it breaks.
// All that is read under that context comes from one history of writes.
//
// The next connection may show another, because the data was restored from a backup or wiped
// meanwhile. Nothing tells a client so: even its session can survive a restore. So whatever was
// read before must then be read again, or be checked against what the server now holds.
func (c *Conn) History(ctx context.Context) (context.Context, error) {
	for {
		if _, err := c.connected(ctx); err != nil {
			return nil, err
		}
		if history := c.currentHistory(); history.Err() == nil {
			return history, nil
		}
	}
}

func (c *Conn) currentHistory() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.history
}

// forget ends all that rests on the history which the last connection showed. It needs c.mu.
func (c *Conn) forget() {
	c.endHistory(ErrDisconnected)
	// The server would fire a watch only for a change that is later than all that we have seen.
	for key := range c.watches {
		c.fire(key)
	}
}

// neverVersion is a version that no node has.
const neverVersion = -2

// recallFenced makes the server refuse the fenced writes that were drawn from the last history. The zk
// package sends on its next connection whatever it still had queued. It needs c.mu, and that
// package's sender to be at rest.
func (c *Conn) recallFenced() {
	for fence, ctx := range c.fences {
		if errors.Is(context.Cause(ctx), ErrDisconnected) {
			fence.Version = neverVersion
		}
	}
}

// trackFence keeps a write's fence within reach of recallFenced, until done is called.
func (c *Conn) trackFence(ctx context.Context, fence *zk.DeleteRequest) (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		fence.Version = neverVersion
	}
	c.fences[fence] = ctx
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.fences, fence)
	}
}
