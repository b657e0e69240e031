package zkconn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ZooKeeper's cost is mostly per request. So small writes that wait at the same time can travel as one multi.
// The server refuses a multi whole, and names the first operation at fault. That part is then taken out, and
// the others are sent again. Each refusal costs a resend, so merges shrink while they are common.
const (
	// With so many merges in flight, a further one is sent only once it is full.
	mergesInFlight = 2
	minMergeParts  = 4
	maxMergeParts  = 64
	maxMergeBytes  = 16 << 10 // which a server takes even if its jute.maxbuffer has been lowered
)

type merger struct {
	mu      sync.Mutex
	waiting []*part
	senders int
	parts   int // how many the next merge may have
}

func (m *merger) limit() int { return min(max(m.parts, minMergeParts), maxMergeParts) }

// A part is one caller's write.
type part struct {
	ctx  context.Context
	ops  []Op
	done chan error
}

// WriteMerged is like [Conn.Write], but may share its request with other callers' writes. Another's refusal
// does not harm it. A part is sent again only after the server has refused the multi that carried it.
func (c *Conn) WriteMerged(ctx context.Context, ops ...Op) error {
	if err := c.CheckSize(ops); err != nil {
		return err
	}
	if _, err := c.connected(ctx); err != nil {
		return err
	}
	p, m := &part{ctx, ops, make(chan error, 1)}, &c.merger
	m.mu.Lock()
	if m.waiting = append(m.waiting, p); m.senders < mergesInFlight || len(m.waiting)%m.limit() == 0 {
		m.senders++
		go c.sendMerges()
	}
	m.mu.Unlock()
	select {
	case err := <-p.done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", ErrUnknown, context.Cause(ctx))
	}
}

func (c *Conn) sendMerges() {
	for again := []*part(nil); ; {
		// The history comes first: a part whose context is an earlier one has ended by then, and is left out.
		history, err := c.History(context.Background())
		parts, ops := c.nextMerge(again)
		if len(parts) == 0 {
			return
		}
		if err == nil {
			_, err = c.Send(history, ops...)
		}
		again = answer(parts, err)
	}
}

// nextMerge takes the parts to send, those of a refused merge first. If there are none, its caller must end.
func (c *Conn) nextMerge(again []*part) (parts []*part, ops []Op) {
	m := &c.merger
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(again) > 0 {
		m.waiting, m.parts = append(again, m.waiting...), m.limit()*7/8
	} else if m.parts = m.limit() + 1; m.senders > mergesInFlight && len(m.waiting) < m.limit()/2 {
		m.senders--
		return nil, nil
	}
	for bytes := 0; len(m.waiting) > 0 && len(parts) < m.limit(); m.waiting = m.waiting[1:] {
		if next := m.waiting[0]; next.ctx.Err() == nil {
			if bytes += c.sizeOf(next.ops); bytes > maxMergeBytes && len(parts) > 0 {
				break
			}
			parts, ops = append(parts, next), append(ops, next.ops...)
		}
	}
	if len(parts) == 0 {
		m.waiting, m.senders = nil, m.senders-1
	}
	return parts, ops
}

// answer tells the parts how their merge ended, and returns those that only another's fault held back.
func answer(parts []*part, err error) (again []*part) {
	refusal, refused := errors.AsType[*OpError](err)
	for i, p := range parts {
		switch {
		case !refused:
			p.done <- err
		case refusal.Index >= len(p.ops):
			refusal.Index -= len(p.ops)
		default:
			p.done <- refusal
			return slices.Delete(parts, i, i+1)
		}
	}
	return nil
}
