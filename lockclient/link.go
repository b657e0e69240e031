package lockclient

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"
)

// errRefused is how a server says no: it closes the connection during the handshake.
var errRefused = errors.New("the server closed the connection during the handshake: it may have no quorum, " +
	"or allow no more connections from this host (raise maxClientCnxns, which is 60 by default)")

// A link is one TCP connection to a server. It mends, from below, what the zk
// package gets wrong about the start of a connection.
type link struct {
	net.Conn
	session *session
	reader  *bufio.Reader

	greeted        bool
	greetingUnread int  // bytes
	restoring      bool // the watches of an earlier link have yet to be sent
	restored       chan struct{}
	markRestored   func()
}

// dial is the zk.Dialer.
func (s *session) dial(network, address string, _ time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.client.life, s.client.handshakeTimeout())
	defer cancel()
	conn, err := s.client.options.Dial(ctx, network, address)
	if err != nil {
		s.failed(err)
		return nil, err
	}
	l := &link{Conn: conn, session: s, reader: bufio.NewReader(conn), restored: make(chan struct{})}
	l.markRestored = sync.OnceFunc(func() { close(l.restored) })
	s.replaceLink(l)
	return l, nil
}

func (l *link) Read(p []byte) (int, error) {
	if !l.greeted {
		if err := l.awaitGreeting(); err != nil {
			l.session.failed(fmt.Errorf("%s: %w", l.RemoteAddr(), err))
			return 0, err
		}
	}
	if l.greetingUnread <= 0 && l.restoring {
		l.awaitRestore()
	}
	n, err := l.reader.Read(p)
	l.greetingUnread = max(l.greetingUnread-n, 0)
	return n, err
}

// awaitRestore holds back replies until the watches have been sent again. The zk
// package sends with them the last zxid that it saw, and if a new reply moved that
// on first, the server would not report the changes that we missed.
func (l *link) awaitRestore() {
	l.restoring = false
	select {
	case <-l.restored:
	case <-time.After(l.session.client.handshakeTimeout()):
	}
}

func (l *link) Write(request []byte) (int, error) {
	const opOffset, opSetWatches = 8, 101
	if l.greeted && len(request) >= opOffset+4 && binary.BigEndian.Uint32(request[opOffset:]) == opSetWatches {
		l.markRestored()
	}
	return l.Conn.Write(request)
}

func (l *link) Close() error {
	l.markRestored()
	return l.Conn.Close()
}

// awaitGreeting peeks at the handshake's reply: its length, the protocol version
// and the granted timeout. It sets its own deadline, since the zk package would
// wait on a silent server for more than six session timeouts.
func (l *link) awaitGreeting() error {
	const greetingBytes, maxReplyBytes = 12, 256
	if err := l.SetReadDeadline(time.Now().Add(l.session.client.handshakeTimeout())); err != nil {
		return err
	}
	greeting, err := l.reader.Peek(greetingBytes)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("the server accepts connections but does not answer; it may still be starting")
	case err != nil:
		return errRefused
	case binary.BigEndian.Uint32(greeting) > maxReplyBytes:
		return errors.New("the server does not speak ZooKeeper's protocol; check the port")
	}
	l.greeted, l.greetingUnread = true, 4+int(binary.BigEndian.Uint32(greeting))
	l.restoring = l.session.client.hasWatches()
	if millis := int32(binary.BigEndian.Uint32(greeting[8:])); millis > 0 {
		l.session.client.granted.Store(int64(millis) * int64(time.Millisecond))
	}
	return nil
}

func (c *Client) handshakeTimeout() time.Duration {
	return min(max(c.SessionTimeout()/3, time.Second), 3*time.Second)
}
