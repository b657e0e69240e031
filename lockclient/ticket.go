package lockclient

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/go-zookeeper/zk"
)

// A Ticket is a place in a lock's queue. Call either Wait or Leave, once.
type Ticket struct {
	client  *Client
	path    string
	options LockOptions
	id      string // finds the node if the reply to its creation is lost

	sessionLife context.Context
	node        string
	sequence    int64

	// Set if the ticket is known to have been first from its creation.
	first sighting
}

// Join takes a place in the queue without waiting for the lock.
func (c *Client) Join(ctx context.Context, lockPath string, options LockOptions) (*Ticket, error) {
	if !strings.HasPrefix(lockPath, "/") || lockPath == "/" || path.Clean(lockPath) != lockPath {
		return nil, fmt.Errorf("%q is not a lock's path; write one such as /locks/report", lockPath)
	}
	for {
		t := c.newTicket(lockPath, options)
		err := t.create(ctx)
		if errors.Is(err, ErrNoNode) && !options.ExistingOnly {
			err = c.EnsurePath(ctx, lockPath)
		} else if err == nil {
			return t, nil
		}
		if errors.Is(err, zk.ErrBadArguments) || errors.Is(err, zk.ErrInvalidPath) {
			return nil, fmt.Errorf("ZooKeeper refuses the path %q; leave out emoji and control characters: %w", lockPath, err)
		}
		if err != nil && !errors.Is(err, ErrUnknown) {
			return nil, fmt.Errorf("locking %s: %w", lockPath, err)
		}
	}
}

func (c *Client) newTicket(path string, options LockOptions) *Ticket {
	return &Ticket{client: c, path: path, options: options, id: randomID()}
}

// create makes the ticket's node. If it fails, no node stays behind.
func (t *Ticket) create(ctx context.Context) error {
	c := t.client
	s, err := c.connected(ctx)
	if err != nil {
		return err
	}
	select {
	case c.joining <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	t.sessionLife = c.currentSessionLife()
	_, done, err := await(ctx, func() (struct{}, error) {
		replies, err := s.write([]Op{t.createOp()})
		if err == nil {
			err = t.created(replies[0].String)
		} else if errors.Is(err, ErrUnknown) {
			t.sweep()
		}
		return struct{}{}, err
	}, func() {
		if t.node != "" {
			_, _ = c.remove(context.Background(), t.nodePath()) // it fails only if the session is closed
		}
		<-c.joining
	})
	if done {
		<-c.joining
	}
	return err
}

func (t *Ticket) createOp() Op {
	return Op{
		kind: opCreate, flags: zk.FlagEphemeral | zk.FlagSequence,
		path: t.path + "/" + nodePrefix(t.id), data: t.client.encodeLabel(t.options.Patience),
	}
}

// created records the name that the server gave the node.
func (t *Ticket) created(fullPath string) error {
	t.node = path.Base(fullPath)
	t.sequence, _ = sequenceOf(t.node)
	// Past the limit the server's numbers turn negative, and would sort out of turn.
	if t.sequence > maxSequence || len(t.node) != len(nodePrefix(t.id))+sequenceDigits || t.node[len(nodePrefix(t.id))] == '-' {
		t.Leave()
		return ErrSequenceSpent
	}
	return nil
}

// Node is the name of the ticket's node.
func (t *Ticket) Node() string { return t.node }

// First reports whether the ticket follows straight on from the hold that it came
// from. Then nobody else has held the lock in between, and Wait makes no call.
func (t *Ticket) First() bool { return t.trusts(t.first) }

// Leave gives up the place. It returns at once, and removes the node in the background.
func (t *Ticket) Leave() {
	go func() { _, _ = t.client.remove(context.Background(), t.nodePath()) }()
}

func (t *Ticket) nodePath() string { return t.path + "/" + t.node }
