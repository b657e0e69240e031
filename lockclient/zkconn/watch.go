package zkconn

import (
	"context"
	"fmt"

	"github.com/go-zookeeper/zk"
)

type watchKey struct {
	path     string
	children bool
}

// A watch is shared by all who wait on one path, since ZooKeeper's watches cannot
// be removed and would otherwise pile up behind cancelled callers.
type watch struct {
	set    chan struct{} // closed once the server has answered
	err    error
	fired  chan struct{}
	wasSet bool // it fired because the data was set
}

// Watch returns a channel that is closed when an existing node changes or is
// deleted, or the connection breaks. Read the node after the call, and again on waking.
func (c *Conn) Watch(ctx context.Context, path string) (<-chan struct{}, error) {
	fired, _, err := c.WatchCause(ctx, path)
	return fired, err
}

// WatchCause is like [Conn.Watch]. Once the channel is closed, wasSet reports
// whether the first thing to happen was that the node's data was set.
func (c *Conn) WatchCause(ctx context.Context, path string) (fired <-chan struct{}, wasSet func() bool, err error) {
	w, err := c.watch(ctx, watchKey{path: c.fullPath(path)})
	if err != nil {
		return nil, nil, err
	}
	return w.fired, func() bool { return w.wasSet }, nil
}

// WatchChildren is like [Conn.Watch] for the list of a node's children.
func (c *Conn) WatchChildren(ctx context.Context, path string) (<-chan struct{}, error) {
	w, err := c.watch(ctx, watchKey{path: c.fullPath(path), children: true})
	if err != nil {
		return nil, err
	}
	return w.fired, nil
}

func (c *Conn) watch(ctx context.Context, key watchKey) (*watch, error) {
	if _, err := c.connected(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	w := c.watches[key]
	if w == nil {
		w = &watch{set: make(chan struct{}), fired: make(chan struct{})}
		c.watches[key] = w
		go c.setWatch(key, w)
	}
	c.mu.Unlock()
	select {
	case <-w.set:
		return w, w.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *Conn) setWatch(key watchKey, w *watch) {
	defer close(w.set)
	// ExistsW on a missing node would leave a watch behind for the whole session.
	_, err := retry(context.Background(), c, func(conn *zk.Conn) (_ struct{}, err error) {
		c.current().watched.Store(true)
		if key.children {
			_, _, _, err = conn.ChildrenW(key.path)
		} else {
			_, _, _, err = conn.GetW(key.path)
		}
		return struct{}{}, err
	})
	if err != nil {
		w.err = fmt.Errorf("watching %s: %w", key.path, err)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.watches[key] == w {
			c.fire(key)
		}
	}
}

func (c *Conn) fireWatches(event zk.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[watchKey{path: event.Path}]; w != nil && event.Type != zk.EventNodeChildrenChanged {
		w.wasSet = event.Type == zk.EventNodeDataChanged
		c.fire(watchKey{path: event.Path})
	}
	if event.Type != zk.EventNodeDataChanged {
		c.fire(watchKey{path: event.Path, children: true})
	}
}

// fire needs c.mu.
func (c *Conn) fire(key watchKey) {
	if w := c.watches[key]; w != nil {
		close(w.fired)
		delete(c.watches, key)
	}
}
