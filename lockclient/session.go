package lockclient

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

// State is the state of a client's connection.
type State string

// The states. After Expired the client opens a new session by itself.
const (
	Connected    State = "connected"
	Disconnected State = "disconnected"
	Expired      State = "expired"
)

const outageAfter = 2 * time.Second

// A session is one zk.Conn. The client replaces it only to get past a server that
// refuses it for good; after an ordinary expiry the zk.Conn starts anew by itself.
type session struct {
	client *Client
	conn   *zk.Conn
	hosts  hostRing

	mu      sync.Mutex
	failure error
	greeted bool // a server has accepted it at some time
}

type silentLogger struct{}

func (silentLogger) Printf(string, ...any) {}

// EndSession gives up the session, and with it every lock, and opens a new one.
func (c *Client) EndSession() {
	next := &session{client: c}
	c.mu.Lock()
	if c.life.Err() != nil {
		c.mu.Unlock()
		return
	}
	previous := c.session
	// Connect fails only for an empty list of servers, or if the host ring does.
	next.conn, _, _ = zk.Connect(c.servers, c.options.SessionTimeout, zk.WithHostProvider(&next.hosts),
		zk.WithDialer(next.dial), zk.WithEventCallback(next.onEvent), zk.WithLogger(silentLogger{}))
	c.session = next
	c.goOffline()
	c.endLease()
	c.mu.Unlock()
	if previous != nil {
		c.options.OnState(Expired)
		c.fireAllWatches()
		previous.close()
	}
}

func (s *session) close() {
	s.hosts.closing.Store(true)
	s.conn.Close()
}

func (s *session) failed(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = err
}

func (s *session) lastFailure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// shutOut reports whether servers that once knew this session now refuse it, as
// one whose data was wiped does for ever.
func (s *session) shutOut() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.greeted && errors.Is(s.failure, errRefused)
}

// onEvent runs in the zk package's own loop, so it must not block or make a call.
func (s *session) onEvent(event zk.Event) {
	c := s.client
	if event.Type != zk.EventSession {
		c.fireWatches(event)
		return
	}
	if state := s.apply(event.State); state != "" {
		c.options.OnState(state)
	}
}

func (s *session) apply(state zk.State) (changed State) {
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.session != s || c.life.Err() != nil:
	case state == zk.StateHasSession:
		s.mu.Lock()
		s.greeted, s.failure = true, nil
		s.mu.Unlock()
		close(c.online)
		if isClosed(c.Outage()) {
			c.outage.Store(new(make(chan struct{})))
		}
		c.nudge()
		return Connected
	case state == zk.StateExpired:
		c.endLease()
		return Expired
	case state == zk.StateDisconnected && isClosed(c.online):
		c.goOffline()
		return Disconnected
	}
	return ""
}

// goOffline needs c.mu.
func (c *Client) goOffline() {
	if isClosed(c.online) {
		c.online = make(chan struct{})
		c.offlineSince = time.Now()
	}
	c.nudge()
}

func (c *Client) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// trustFor is how long a silence may last before the session could be about to
// expire. It leaves a third of the timeout for the delay of the last reply.
func (c *Client) trustFor() time.Duration { return c.SessionTimeout() * 2 / 3 }

// heard notes contact with a server. It checks the silence too, because a process
// that wakes from a freeze may read an old reply before its timers run.
func (c *Client) heard() {
	now := time.Since(c.born)
	if now-time.Duration(c.lastHeard.Swap(int64(now))) > c.trustFor() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.endLease()
	}
}

// currentLease returns a context that ends when the session can no longer be trusted.
func (c *Client) currentLease() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lease.Err() != nil {
		c.lease, c.endLease = context.WithCancel(c.life)
	}
	return c.lease
}

// supervise keeps the clocks. The zk package learns of an expiry only when it
// reconnects, which is too late for a holder.
func (c *Client) supervise() {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-c.wake:
		case <-c.life.Done():
			return
		}
		next, replace := c.checkClocks()
		if replace {
			c.EndSession()
		}
		timer.Reset(next)
	}
}

func (c *Client) checkClocks() (next time.Duration, replace bool) {
	const troubledPoll = 50 * time.Millisecond
	c.mu.Lock()
	defer c.mu.Unlock()
	next = c.trustFor() - (time.Since(c.born) - time.Duration(c.lastHeard.Load()))
	if next <= 0 {
		c.endLease()
		next = troubledPoll
	}
	if isClosed(c.online) {
		return next, false
	}
	offline := time.Since(c.offlineSince)
	if outage := *c.outage.Load(); offline > outageAfter && !isClosed(outage) {
		close(outage)
	}
	return min(next, troubledPoll), offline > c.SessionTimeout() && c.session.shutOut()
}
