package probe

import (
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// A conn is one connection of a link, and suffers the link's faults.
type conn struct {
	net.Conn
	link *Link

	readDeadline atomic.Pointer[time.Time]
	closeOnce    sync.Once
	closed       chan struct{} // the client has closed it, though the server may not know yet
}

func (c *conn) Read(p []byte) (int, error) {
	for {
		n, err := c.Conn.Read(p)
		if !c.link.frozen.Pass(c.closed) {
			return 0, net.ErrClosed
		}
		restored := c.link.silent.whenOpen()
		switch {
		case restored == nil:
			return n, err
		case errors.Is(err, os.ErrDeadlineExceeded):
			return 0, err
		case err != nil:
			return 0, c.awaitTimeout(restored)
		}
	}
}

// awaitTimeout keeps from the client that the server has hung up, since that news is lost too.
func (c *conn) awaitTimeout(restored <-chan struct{}) error {
	var timeout <-chan time.Time
	if deadline := c.readDeadline.Load(); deadline != nil && !deadline.IsZero() {
		timeout = time.After(time.Until(*deadline))
	}
	select {
	case <-timeout:
		return os.ErrDeadlineExceeded
	case <-c.closed:
		return net.ErrClosed
	case <-restored:
		return ErrCut
	}
}

func (c *conn) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(c.link.delay.Load()))
	if !c.link.frozen.Pass(c.closed) {
		return 0, net.ErrClosed
	}
	if c.link.silent.whenOpen() != nil {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c *conn) SetDeadline(deadline time.Time) error {
	c.readDeadline.Store(&deadline)
	return c.Conn.SetDeadline(deadline)
}

func (c *conn) SetReadDeadline(deadline time.Time) error {
	c.readDeadline.Store(&deadline)
	return c.Conn.SetReadDeadline(deadline)
}

// Close reaches the server only when the link is neither frozen nor silent.
// PostgreSQL frees a client's locks as soon as it hears of it.
func (c *conn) Close() error {
	c.closeOnce.Do(func() {
		close(c.closed)
		if c.link.frozen.whenOpen() == nil && c.link.silent.whenOpen() == nil {
			c.drop()
			return
		}
		_ = c.Conn.SetReadDeadline(time.Now()) // ends a Read under way; fails only if already dropped
		go func() {
			c.link.frozen.Pass(nil)
			c.link.silent.Pass(nil)
			c.drop()
		}()
	})
	return nil
}

func (c *conn) drop() {
	c.link.mu.Lock()
	delete(c.link.conns, c)
	c.link.mu.Unlock()
	c.Conn.Close()
}
