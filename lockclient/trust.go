package lockclient

import (
	"context"
	"time"

	"hongbao/lockclient/zkconn"
)

// trustFor is how long a session surely lasts after a quorum has heard from it. It is
// short of the timeout because a follower tells the leader of our heartbeats late.
func (c *Client) trustFor() time.Duration { return c.SessionTimeout() * 3 / 5 }

func (c *Client) untilRenewal(asked time.Time) time.Duration {
	return time.Until(asked.Add(c.SessionTimeout() / 8))
}

func (t *Ticket) trusts(seen zkconn.Moment) bool {
	return time.Since(seen.Asked) < t.client.trustFor() && t.session.Err() == nil
}

// keepTrust loses the hold unless a quorum keeps answering. Short holds end before it starts.
//
// The zk package learns of an expiry only when it reconnects, which is too late. Nor
// do its pings prove anything: a member that is cut off from the others answers them
// for seconds, while the leader ends our session. Only a write needs a quorum.
func (h *Hold) keepTrust(asked time.Time) {
	defer h.lose()
	c := h.ticket.client
	for h.life.Err() == nil {
		ctx, cancel := context.WithDeadline(h.life, asked.Add(c.trustFor()))
		asked = time.Now()
		err := c.Barrier(ctx)
		cancel()
		if err != nil {
			return
		}
		select {
		case <-time.After(c.untilRenewal(asked)):
		case <-h.life.Done():
		}
	}
}

func (h *Hold) loseWhenDeleted() {
	defer h.lose()
	for h.life.Err() == nil {
		changed, err := h.ticket.client.Watch(h.life, h.ticket.nodePath())
		if err != nil {
			return
		}
		select {
		case <-changed:
		case <-h.life.Done():
		}
	}
}
