package zkconn

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// A link is one TCP connection to a server. It mends, from below, what the zk package gets wrong.
type link struct {
	net.Conn
	session *session
	reader  *bufio.Reader

	greeted  bool
	listings sync.Map // the ids of the listings that await their replies
	unread   int      // bytes left of the reply that is being read
	stamped  []byte   // those bytes, if it is a listing
}

// After the handshake, a message has its length, then an id that pairs a reply
// with its request, and in a request the operation.
const (
	idOffset = 4
	opOffset = 8

	opChildren = 12
)

// dial is the zk.Dialer.
func (s *session) dial(network, address string, _ time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.owner.life, s.owner.handshakeTimeout())
	defer cancel()
	conn, err := s.owner.options.Dial(ctx, network, address)
	if err != nil {
		s.failed(err)
		return nil, err
	}
	l := &link{Conn: conn, session: s, reader: bufio.NewReader(conn)}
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
	if l.unread == 0 {
		if err := l.beginReply(); err != nil {
			return 0, err
		}
	}
	if len(l.stamped) == 0 {
		n, err := l.reader.Read(p[:min(len(p), l.unread)])
		l.unread -= n
		return n, err
	}
	n := copy(p, l.stamped)
	l.stamped, l.unread = l.stamped[n:], l.unread-n
	return n, nil
}

func (l *link) beginReply() error {
	head, err := l.reader.Peek(opOffset)
	if err != nil {
		return err
	}
	l.unread, l.stamped = idOffset+int(binary.BigEndian.Uint32(head)), nil
	if _, listing := l.listings.LoadAndDelete(binary.BigEndian.Uint32(head[idOffset:])); listing {
		l.stamped = make([]byte, l.unread)
		_, err = io.ReadFull(l.reader, l.stamped)
		stampListing(l.stamped)
	}
	return err
}

// Write gets one whole request at a time.
func (l *link) Write(request []byte) (int, error) {
	if l.greeted && binary.BigEndian.Uint32(request[opOffset:]) == opChildren {
		l.listings.Store(binary.BigEndian.Uint32(request[idOffset:]), nil)
	}
	return l.Conn.Write(request)
}

// awaitGreeting peeks at the handshake's reply: its length, the protocol version
// and the granted timeout. It sets its own deadline, since the zk package would
// wait on a silent server for more than six session timeouts.
func (l *link) awaitGreeting() error {
	const greetingBytes, maxReplyBytes = 12, 256
	if err := l.SetReadDeadline(time.Now().Add(l.session.owner.handshakeTimeout())); err != nil {
		return err
	}
	greeting, err := l.reader.Peek(greetingBytes)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errors.New("the server accepts connections but does not answer; it may still be starting")
	case err != nil:
		return ErrTurnedAway
	case binary.BigEndian.Uint32(greeting) > maxReplyBytes:
		return errors.New("the server does not speak ZooKeeper's protocol; check the port")
	}
	l.greeted = true
	if millis := int32(binary.BigEndian.Uint32(greeting[8:])); millis > 0 {
		l.session.owner.granted.Store(int64(millis) * int64(time.Millisecond))
	}
	return nil
}

func (c *Conn) handshakeTimeout() time.Duration {
	return min(max(c.SessionTimeout()/3, time.Second), 3*time.Second)
}
