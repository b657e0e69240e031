package main

import (
	"context"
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
