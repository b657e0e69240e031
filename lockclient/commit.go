package lockclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"
)

// Commit applies the operations and frees the lock, as one atomic step that fails
// unless the holder's node still exists.
//
// After [ErrUnknown] the operations may have been applied. Unless ctx has ended or
// the client was closed, that is settled by then: a read shows whether they were.
// After any other error they were not. The hold is over whatever the result, except
// for [ErrTooLarge].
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
	if !h.release() {
		return nil, ErrLost
	}
	s, err := c.connected(ctx)
	if err != nil {
		h.ticket.Leave()
		return nil, err
	}
	var joined *Ticket
	ticket, done, err := await(ctx, func() (*Ticket, error) {
		asked, history, requests := time.Now(), c.currentHistory(), c.requests(all)
		untrack := c.trackFence(ctx, requests[0].(*zk.DeleteRequest))
		replies, err := s.write(all, requests)
		untrack()
		if err != nil {
			return nil, h.settle(err, next)
		}
		joined = h.rejoined(history, next, replies, asked)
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
	_, _ = h.ticket.remove(context.Background())
	switch {
	case refused && refusal.Index == 0 && errors.Is(refusal, ErrBadVersion): // it was recalled
		return ErrLost
	case refused:
		refusal.Index--
	case next != nil && errors.Is(failure, ErrUnknown):
		_ = next.sweep() // the commit's own failure says more
	}
	return failure
}

func (h *Hold) rejoined(history context.Context, next *Ticket, replies []zk.MultiResponse, asked time.Time) *Ticket {
	if next == nil || next.created(replies[len(replies)-1].String) != nil {
		return nil
	}
	next.sessionLife = h.ticket.sessionLife
	// Sequence numbers count creates, so the very next one shows that nobody else has queued.
	if next.sequence == h.ticket.sequence+1 {
		for _, reply := range replies {
			if reply.Stat != nil { // only a Set tells the write's zxid
				next.first, next.firstIn = sighting{asked: asked, zxid: reply.Stat.Mzxid}, history
			}
		}
	}
	return next
}
