package lockclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"

	"hongbao/lockclient/backoff"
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

	early *listing // the queue just after the join, if it was asked for then

	first   sighting        // set if a commit showed the ticket to be first
	firstIn context.Context // the history in which it did
}

// Join takes a place in the queue without waiting for the lock.
func (c *Client) Join(ctx context.Context, lockPath string, options LockOptions) (*Ticket, error) {
	return c.join(ctx, lockPath, options, (*Ticket).create)
}

func (c *Client) join(ctx context.Context, lockPath string, options LockOptions, create func(*Ticket, *zk.Conn) error) (*Ticket, error) {
	if err := CheckLockPath(lockPath); err != nil {
		return nil, err
	}
	for pauses := new(backoff.Backoff); ; {
		t := c.newTicket(lockPath, options)
		err := t.enter(ctx, create)
		if errors.Is(err, ErrNoNode) && !options.ExistingOnly {
			err = c.EnsurePath(ctx, lockPath)
		} else if err == nil {
			return t, nil
		}
		if errors.Is(err, ErrUnknown) {
			err = pauses.Wait(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("locking %s: %w", lockPath, err)
		}
	}
}

func (c *Client) newTicket(path string, options LockOptions) *Ticket {
	return &Ticket{client: c, path: path, options: options, id: randomID()}
}

// enter runs create, and sees to it that no node stays behind if it fails or ctx ends.
func (t *Ticket) enter(ctx context.Context, create func(*Ticket, *zk.Conn) error) error {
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
		err := create(t, s.conn)
		if errors.Is(err, ErrUnknown) {
			err = cmp.Or(t.sweep(), err)
		}
		return struct{}{}, err
	}, func() {
		if t.node != "" {
			_, _ = t.remove(context.Background()) // nobody is left to hear of a failure
		}
		<-c.joining
	})
	if done {
		<-c.joining
	}
	return err
}

func (t *Ticket) create(conn *zk.Conn) error {
	op := t.createOp()
	fullPath, err := conn.Create(t.client.fullPath(op.path), op.data, op.flags, openACL)
	if err != nil {
		return interpret(err)
	}
	return t.created(fullPath)
}

// createAndList asks for the queue right behind the create, which saves a round trip.
func (t *Ticket) createAndList(conn *zk.Conn) error {
	listed := make(chan listing, 1)
	go func() {
		queue, _ := t.client.listOnce(conn, t.path)
		listed <- queue
	}()
	if err := t.create(conn); err != nil {
		return err
	}
	// If it failed, or overtook the create, it lacks our node and is of no use.
	if queue := <-listed; slices.Contains(queue.nodes, t.node) {
		t.early = &queue
	}
	return nil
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
// from, and so recently that it can't have been evicted. Then nobody else has held
// the lock in between, and Wait makes no call.
func (t *Ticket) First() bool {
	evictable := t.options.Patience > 0 && time.Since(t.first.asked) >= t.options.Patience
	return t.trusts(t.first) && t.firstIn.Err() == nil && !evictable
}

// Leave gives up the place. It returns at once, and removes the node in the background.
func (t *Ticket) Leave() {
	go func() { _, _ = t.remove(context.Background()) }()
}

func (t *Ticket) nodePath() string { return t.path + "/" + t.node }
