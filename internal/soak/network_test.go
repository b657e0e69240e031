package soak

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"time"
)

// A network is a listener, and the way to dial it. All its waits are on channels and
// timers, which is what lets virtual time pass.
type network struct {
	accepted chan net.Conn
	closed   chan struct{}
	close    func()
}

func newNetwork() *network {
	n := &network{accepted: make(chan net.Conn), closed: make(chan struct{})}
	n.close = sync.OnceFunc(func() { close(n.closed) })
	return n
}

func (n *network) Addr() net.Addr { return &net.TCPAddr{} }
func (n *network) Close() error   { n.close(); return nil }

func (n *network) Accept() (net.Conn, error) {
	select {
	case conn := <-n.accepted:
		return conn, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

// dial returns a connection whose delays come from the seed.
func (n *network) dial(ctx context.Context, seed uint64) (net.Conn, error) {
	up, down := newWire(seed, 0), newWire(seed, 1)
	select {
	case n.accepted <- &socket{in: up, out: down}:
		return &socket{in: down, out: up}, nil
	case <-n.closed:
		return nil, net.ErrClosed
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// A wire carries bytes one way, in order, each write after a delay of its own.
// As with TCP, what was sent before a close still arrives.
type wire struct {
	mu       sync.Mutex
	random   *rand.Rand
	packets  []packet
	deadline time.Time
	hungUp   bool // by the reader
	changed  chan struct{}
}

type packet struct {
	data []byte // nil for the end
	due  time.Time
}

func newWire(seed, way uint64) *wire {
	return &wire{random: rand.New(rand.NewPCG(seed, way)), changed: make(chan struct{}, 1)}
}

func (w *wire) change(change func()) {
	w.mu.Lock()
	change()
	w.mu.Unlock()
	select {
	case w.changed <- struct{}{}:
	default:
	}
}

func (w *wire) send(data []byte) {
	w.change(func() {
		longest := 2 * time.Millisecond
		if w.random.IntN(300) == 0 { // a packet is lost, and sent again
			longest = time.Second
		}
		w.packets = append(w.packets, packet{data, time.Now().Add(time.Duration(w.random.Int64N(int64(longest))))})
	})
}

// take returns what can be read now, or else when to look again, if ever.
func (w *wire) take(p []byte) (n int, wake time.Time, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch now := time.Now(); {
	case w.hungUp:
		return 0, wake, net.ErrClosed
	case !w.deadline.IsZero() && !now.Before(w.deadline):
		return 0, wake, os.ErrDeadlineExceeded
	case len(w.packets) == 0:
		return 0, w.deadline, nil
	case now.Before(w.packets[0].due):
		if wake = w.packets[0].due; !w.deadline.IsZero() && w.deadline.Before(wake) {
			wake = w.deadline
		}
		return 0, wake, nil
	case w.packets[0].data == nil:
		return 0, wake, io.EOF
	}
	n = copy(p, w.packets[0].data)
	if w.packets[0].data = w.packets[0].data[n:]; len(w.packets[0].data) == 0 {
		w.packets = w.packets[1:]
	}
	return n, wake, nil
}

type socket struct{ in, out *wire }

func (s *socket) Read(p []byte) (int, error) {
	for {
		n, wake, err := s.in.take(p)
		if n > 0 || err != nil {
			return n, err
		}
		var due <-chan time.Time
		if !wake.IsZero() {
			due = time.After(time.Until(wake))
		}
		select {
		case <-s.in.changed:
		case <-due:
		}
	}
}

func (s *socket) Write(p []byte) (int, error) {
	if len(p) > 0 {
		s.out.send(append([]byte{}, p...))
	}
	return len(p), nil
}

func (s *socket) Close() error {
	s.in.change(func() { s.in.hungUp = true })
	s.out.send(nil)
	return nil
}

func (s *socket) SetReadDeadline(t time.Time) error {
	s.in.change(func() { s.in.deadline = t })
	return nil
}

func (s *socket) SetDeadline(t time.Time) error    { return s.SetReadDeadline(t) }
func (s *socket) SetWriteDeadline(time.Time) error { return nil }
func (s *socket) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (s *socket) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
