package cluster

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// A relay carries one member's connections to a port of another. While cut says so
// it holds all bytes back and closes nothing, as a real partition would.
type relay struct {
	listener net.Listener
	cut      func() bool
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func startRelay(target string, cut func() bool) (*relay, error) {
	listener, err := net.Listen("tcp", localAddr(0))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	r := &relay{listener: listener, cut: cut, cancel: cancel}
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
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	defer context.AfterFunc(ctx, func() { near.Close(); far.Close() })()
	r.running.Go(func() {
		defer near.Close()
		r.copy(ctx, near, far)
	})
	r.copy(ctx, far, near)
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
