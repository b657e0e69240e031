package lockclient

import (
	"context"
	"errors"
)

// A Contender is one node in a lock's queue.
type Contender struct {
	Node  string
	Owner string
	Mine  bool // this very client made it, not just one of the same name
}

// Queue lists who holds a lock and who waits for it, the holder first. It is empty if the lock is free.
func (c *Client) Queue(ctx context.Context, path string) ([]Contender, error) {
	if err := c.Barrier(ctx); err != nil {
		return nil, err
	}
	nodes, _, err := c.list(ctx, path)
	if err != nil && !errors.Is(err, ErrNoNode) {
		return nil, err
	}
	queue := make([]Contender, 0, len(nodes))
	for _, node := range nodes {
		label, err := c.readLabel(ctx, path+"/"+node)
		if errors.Is(err, ErrNoNode) {
			continue
		} else if err != nil {
			return nil, err
		}
		queue = append(queue, Contender{Node: node, Owner: label.Owner, Mine: label.Client == c.id})
	}
	return queue, nil
}

// IsLocked reports whether anyone holds the lock.
func (c *Client) IsLocked(ctx context.Context, path string) (bool, error) {
	queue, err := c.Queue(ctx, path)
	return len(queue) > 0, err
}

// Held returns the hold that this client has on a lock, or nil. It is the same
// hold, not a second one: one Unlock ends it.
func (c *Client) Held(path string) *Hold {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.holds[path]
}

// ClearFormerSelf deletes the nodes that an earlier client with this one's
// [Options.Owner] left in a queue, so that a restarted owner need not wait out
// its old session. It returns how many. The name must be given, and unique.
func (c *Client) ClearFormerSelf(ctx context.Context, path string) (cleared int, err error) {
	if !c.explicit {
		return 0, errors.New("clearing a former self needs a name that outlives the process; set Options.Owner")
	}
	queue, err := c.Queue(ctx, path)
	for _, contender := range queue {
		if contender.Owner == c.Owner() && !contender.Mine {
			if _, err := c.remove(ctx, path+"/"+contender.Node); err != nil {
				return cleared, err
			}
			cleared++
		}
	}
	return cleared, err
}
