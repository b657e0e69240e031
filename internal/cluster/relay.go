package cluster

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"sync"
	"time"
)

// A relay carries one member's connections to a port of another. While cut says so
// it holds all bytes back and closes nothing, as a real partition would.
type relay struct {
	listener net.Listener
	election bool
	cut      func() bool
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func startRelay(target string, election bool, cut func() bool) (*relay, error) {
	listener, err := net.Listen("tcp", localAddr(0))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &relay{listener: listener, election: election, cut: cut, cancel: cancel}
	r.running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { r.carry(ctx, near, target) })
		}
	})
	return r, nil
}

func (r *relay) port() int { return r.listener.Addr().(*net.TCPAddr).Port }

func (r *relay) carry(ctx context.Context, near net.Conn, target string) {
	defer near.Close()
	r.awaitLink(ctx)
	far, err := r.dial(ctx, target)
	if err != nil {
		return
	}
	defer far.Close()
	defer context.AfterFunc(ctx, func() { near.Close(); far.Close() })()
	if r.election && passGreeting(far, near) != nil {
		return
	}
	r.running.Go(func() {
		defer near.Close()
		r.copy(ctx, near, far)
	})
	r.copy(ctx, far, near)
}

// dial waits for a new leader to open its port. A follower would try again if it were
// refused, but the relay has accepted it, and hanging up would void the election.
func (r *relay) dial(ctx context.Context, target string) (net.Conn, error) {
	for giveUp := time.Now().Add(syncLimit); ; time.Sleep(pollInterval) {
		far, err := net.Dial("tcp", target)
		if err == nil || r.election || ctx.Err() != nil || time.Now().After(giveUp) {
			return far, err
		}
	}
}

// passGreeting passes on who is calling an election port, but not their address. The
// other member would call back there, and so get round the relays. ZooKeeper takes a
// bare id as the older form of the greeting, and then looks the caller up in zoo.cfg.
func passGreeting(to io.Writer, from io.Reader) error {
	var greeting struct {
		Protocol, Caller int64
		AddressBytes     int32
	}
	if err := binary.Read(from, binary.BigEndian, &greeting); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, from, int64(greeting.AddressBytes)); err != nil {
		return err
	}
	return binary.Write(to, binary.BigEndian, greeting.Caller)
}

func (r *relay) copy(ctx context.Context, to io.Writer, from io.Reader) {
	buf := make([]byte, 64<<10)
	for {
		n, readErr := from.Read(buf)
		r.awaitLink(ctx)
		if _, err := to.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}

func (r *relay) awaitLink(ctx context.Context) {
	for r.cut() && ctx.Err() == nil {
		time.Sleep(pollInterval)
	}
}

func (r *relay) close() {
	r.cancel()
	r.listener.Close()
	r.running.Wait()
}
