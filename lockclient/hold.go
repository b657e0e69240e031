package lockclient

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"hongbao/lockclient/zkconn"
)

// A Hold is one spell of holding a lock. It ends with Unlock, a commit, or its loss.
type Hold struct {
	ticket *Ticket
	token  int64

	life     context.Context
	end      context.CancelFunc
	over     atomic.Bool
	watchOwn sync.Once

	// Guarded by the client's mutex.
	renewal       *time.Timer
	ignoreSession func() bool
}

func (t *Ticket) newHold(seen zkconn.Moment) *Hold {
	c := t.client
	h := &Hold{ticket: t, token: seen.Zxid}
	h.life, h.end = context.WithCancel(t.session)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.holds[t.path] = h
	h.ignoreSession = context.AfterFunc(t.session, h.lose)
	h.renewal = time.AfterFunc(c.untilRenewal(seen.Asked), func() { h.keepTrust(seen.Asked) })
	return h
}

// Node is the name of the holder's node.
func (h *Hold) Node() string { return h.ticket.node }

// Token is a fencing token for outside stores: it is larger for each later hold of
// this lock. It is a zxid from when the holder found itself first.
// With [LockOptions.Unconfirmed] it may be 0.
func (h *Hold) Token() int64 { return h.token }

// Lost returns a channel that is closed once the hold can't be trusted: it has
// ended, its node was deleted, or no quorum has answered for three fifths of the
// session timeout.
func (h *Hold) Lost() <-chan struct{} {
	// The watch costs a call, so only those who listen pay for it.
	h.watchOwn.Do(func() { go h.loseWhenDeleted() })
	return h.life.Done()
}

// release ends a hold that is still good, and reports whether it was. The node is
// then the caller's to delete.
func (h *Hold) release() bool { return h.life.Err() == nil && h.finish() }

// lose also deletes the node, because a session that we gave up on may yet survive.
func (h *Hold) lose() {
	if h.finish() {
		h.ticket.Leave()
	}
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
	h.ignoreSession()
	h.renewal.Stop()
	h.end()
	return true
}
