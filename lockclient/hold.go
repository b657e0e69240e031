package lockclient

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-zookeeper/zk"
)

// A Hold is one tenure of a lock. It ends with Unlock, a commit, or its loss.
type Hold struct {
	ticket *Ticket
	token  int64
	lease  context.Context

	over       atomic.Bool
	lost       chan struct{}
	leaveLease func() bool
	watchOwn   sync.Once
}

func (t *Ticket) newHold(lease context.Context, token int64) *Hold {
	h := &Hold{ticket: t, token: token, lease: lease, lost: make(chan struct{})}
	t.client.mu.Lock()
	defer t.client.mu.Unlock()
	t.client.holds[t.path] = h
	h.leaveLease = context.AfterFunc(lease, h.lose)
	return h
}

// finish ends the hold, and reports whether this call was the one that did.
func (h *Hold) finish() bool {
	if h.over.Swap(true) {
		return false
	}
	c := h.ticket.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holds[h.ticket.path] == h {
		delete(c.holds, h.ticket.path)
	}
	h.leaveLease()
	close(h.lost)
	return true
}

// lose also deletes the node, because a session that we gave up on may yet survive.
func (h *Hold) lose() {
	if h.finish() {
		h.ticket.Leave()
	}
}

// Node is the name of the holder's node.
func (h *Hold) Node() string { return h.ticket.node }

// Token is a fencing token for outside stores: it is larger for each later hold of
// this lock. It is a zxid from when the holder found itself first.
func (h *Hold) Token() int64 { return h.token }

// Lost returns a channel that is closed once the hold can't be trusted: it has
// ended, its node was deleted, or ZooKeeper has been silent for two thirds of the
// session timeout.
func (h *Hold) Lost() <-chan struct{} {
	// The watch costs a call, so only those who listen pay for it.
	h.watchOwn.Do(func() { go h.loseWhenDeleted() })
	return h.lost
}

func (h *Hold) loseWhenDeleted() {
	for !h.over.Load() {
		changed, err := h.ticket.client.Watch(h.lease, h.ticket.nodePath())
		if err != nil {
			h.lose()
			return
		}
		select {
		case <-changed:
		case <-h.lost:
		}
	}
}

// Unlock frees the lock. It returns [ErrLost] if the hold had already ended. If
// ctx ends first, the lock is still freed, in the background.
func (h *Hold) Unlock(ctx context.Context) error {
	if !h.finish() {
		return ErrLost
	}
	missing, err := h.ticket.client.remove(ctx, h.ticket.nodePath())
	if missing {
		return ErrLost
	}
	return err
}

// Commit applies the operations and frees the lock, as one atomic step that fails
// unless the holder's node still exists.
//
// After [ErrUnknown] the operations may have been applied. Unless ctx has ended,
// that is settled by then: a read shows whether they were. After any other error
// they were not. The hold is over whatever the result, except for [ErrTooLarge].
func (h *Hold) Commit(ctx context.Context, ops ...Op) error {
	_, err := h.commit(ctx, ops, nil)
	return err
}

// CommitAndRejoin is like [Hold.Commit], and in the same step takes a place at the
// back of the queue. There is a ticket only if there is no error; if the commit was
// applied but the lock's sequence numbers are spent, there is neither.
func (h *Hold) CommitAndRejoin(ctx context.Context, options LockOptions, ops ...Op) (*Ticket, error) {
	return h.commit(ctx, ops, h.ticket.client.newTicket(h.ticket.path, options))
}

func (h *Hold) commit(ctx context.Context, ops []Op, next *Ticket) (*Ticket, error) {
	c := h.ticket.client
	// Deleting our own node is the fence: without it, the whole write fails.
	all := append([]Op{Delete(h.ticket.nodePath(), AnyVersion)}, ops...)
	if next != nil {
		all = append(all, next.createOp())
	}
	if err := c.checkSize(all); err != nil {
		return nil, err
	}
	if !h.finish() {
		return nil, ErrLost
	}
	s, err := c.connected(ctx)
	if err != nil {
		h.ticket.Leave()
		return nil, err
	}
	var joined *Ticket
	ticket, done, err := await(ctx, func() (*Ticket, error) {
		replies, err := s.write(all)
		if err != nil {
			return nil, h.settle(err, next)
		}
		joined = h.rejoined(s, next, replies)
		return joined, nil
	}, func() {
		if joined != nil {
			joined.Leave()
		}
	})
	if !done {
		return nil, fmt.Errorf("%w: %w", ErrUnknown, err)
	}
	return ticket, err
}

// settle frees the lock after a failed commit, and says what the failure means.
func (h *Hold) settle(failure error, next *Ticket) error {
	refusal, refused := errors.AsType[*OpError](failure)
	if refused && refusal.Index == 0 && errors.Is(refusal, ErrNoNode) {
		return ErrLost
	}
	// A commit whose reply was lost could still be on its way. Once its node is gone it can't apply.
	_, _ = h.ticket.client.remove(context.Background(), h.ticket.nodePath())
	if refused {
		refusal.Index--
	} else if next != nil {
		next.sweep()
	}
	return failure
}

func (h *Hold) rejoined(s *session, next *Ticket, replies []zk.MultiResponse) *Ticket {
	if next == nil || next.created(s, replies[len(replies)-1].String) != nil {
		return nil
	}
	// Sequence numbers count creates, so the very next one shows that nobody else has queued.
	if next.sequence == h.ticket.sequence+1 {
		for _, reply := range replies {
			if reply.Stat != nil { // only a Set tells the write's zxid
				next.lease, next.token = h.lease, reply.Stat.Mzxid
			}
		}
	}
	return next
}
