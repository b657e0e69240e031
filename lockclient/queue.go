package lockclient

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
)

// A Contender is one node in a lock's queue.
type Contender struct {
	Node  string
	Owner string
	Mine  bool // this very client made it, not just one of the same name
}

// maxLabelReads bounds the reads that one call to Queue has in flight.
const maxLabelReads = 32

// Queue lists who holds a lock and who waits for it, the holder first. It is empty if the lock is free.
func (c *Client) Queue(ctx context.Context, path string) ([]Contender, error) {
	nodes, err := c.freshNodes(ctx, path)
	if err != nil {
		return nil, err
	}
	// One read after another, a busy queue would have moved on before its end was read.
	queue := make([]Contender, len(nodes))
	var reads errgroup.Group
	reads.SetLimit(maxLabelReads)
	for i, node := range nodes {
		reads.Go(func() (err error) {
			queue[i], err = c.contender(ctx, path, node)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(queue, func(c Contender) bool { return c.Node == "" }), nil
}

// Holder says who holds a lock. It is nil if the lock is free.
func (c *Client) Holder(ctx context.Context, path string) (*Contender, error) {
	for {
		nodes, err := c.freshNodes(ctx, path)
		if len(nodes) == 0 {
			return nil, err
		}
		holder, err := c.contender(ctx, path, nodes[0])
		if err != nil {
			return nil, err
		}
		if holder.Node != "" {
			return &holder, nil
		}
	}
}

// IsLocked reports whether anyone holds the lock.
func (c *Client) IsLocked(ctx context.Context, path string) (bool, error) {
	nodes, err := c.freshNodes(ctx, path)
	return len(nodes) > 0, err
}

func (c *Client) freshNodes(ctx context.Context, path string) ([]string, error) {
	if err := c.Barrier(ctx); err != nil {
		return nil, err
	}
	return c.nodes(ctx, path)
}

// contender is the zero value if the node has gone.
func (c *Client) contender(ctx context.Context, path, node string) (Contender, error) {
	label, err := c.readLabel(ctx, path+"/"+node)
	if errors.Is(err, ErrNoNode) {
		return Contender{}, nil
	}
	return Contender{Node: node, Owner: label.Owner, Mine: label.Client == c.id}, err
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
	if !c.named {
		return 0, errors.New("clearing a former self needs a name that outlives the process; set Options.Owner")
	}
	queue, err := c.Queue(ctx, path)
	for _, contender := range queue {
		if contender.Owner == c.Owner() && !contender.Mine {
			if _, err := c.Remove(ctx, path+"/"+contender.Node); err != nil {
				return cleared, err
			}
			cleared++
		}
	}
	return cleared, err
}
