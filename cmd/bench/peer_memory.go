package main

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"hongbao/envelope"
)

// memoryPeer stores nothing and checks nothing. It is the ceiling that HTTP and JSON set.
type memoryPeer struct {
	replica string
	claimed atomic.Int64
}

func (p *memoryPeer) Pay(_ context.Context, _ *envelope.Terms, results []envelope.Result) error {
	seq, now := p.claimed.Add(int64(len(results)))-int64(len(results)), time.Now().UnixMilli()
	for i := range results {
		seq++
		r := &results[i]
		r.Outcome, r.Cents, r.Seq, r.Replica, r.AtMillis = envelope.Won, centsPerShare, seq, p.replica, now
	}
	return nil
}

// turnLength is about how long a claim waits for a turn of the teller's, on three replicas under load.
const turnLength = 5 * time.Millisecond

// latePeer is the ceiling for anything that has its callers wait: those who come during a turn wake together at its
// end.
type latePeer struct {
	memoryPeer
	mu    sync.Mutex
	ended chan struct{} // nil between turns
}

func (p *latePeer) Pay(ctx context.Context, terms *envelope.Terms, results []envelope.Result) error {
	p.mu.Lock()
	if p.ended == nil {
		p.ended = make(chan struct{})
		time.AfterFunc(turnLength, p.endTurn)
	}
	ended := p.ended
	p.mu.Unlock()
	<-ended
	return p.memoryPeer.Pay(ctx, terms, results)
}

func (p *latePeer) endTurn() {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.ended)
	p.ended = nil
}
