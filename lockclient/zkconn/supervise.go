package zkconn

import "time"

const (
	outageAfter = 2 * time.Second
	offlinePoll = 50 * time.Millisecond
)

// supervise keeps the clocks of a client that has no server, and sleeps while it has one.
func (c *Conn) supervise() {
	var poll <-chan time.Time
	for {
		select {
		case <-poll:
		case <-c.wake:
		case <-c.life.Done():
			return
		}
		offline, shutOut := c.checkClocks()
		if shutOut {
			c.EndSession()
		}
		if poll = nil; offline {
			poll = time.After(offlinePoll)
		}
	}
}

func (c *Conn) checkClocks() (offline, shutOut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if Fired(c.online) {
		return false, false
	}
	elapsed := time.Since(c.offlineSince)
	if outage := *c.outage.Load(); elapsed > outageAfter && !Fired(outage) {
		close(outage)
	}
	return true, elapsed > c.SessionTimeout() && c.session.shutOut()
}
