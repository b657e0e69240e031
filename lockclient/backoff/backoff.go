// Package backoff spaces out retries, so that a failure which lasts does not become a flood of calls.
package backoff

import (
	"context"
	"time"
)

// The longest pause is short, since it adds to the stall that follows an outage.
const (
	firstPause   = 5 * time.Millisecond
	longestPause = 200 * time.Millisecond
)

// A Backoff is a series of pauses, each twice the one before, up to a limit. The zero value is at its start.
type Backoff struct{ last time.Duration }

// Wait takes the next pause. If ctx ends first, it returns the cause.
func (b *Backoff) Wait(ctx context.Context) error {
	b.last = min(max(2*b.last, firstPause), longestPause)
	select {
	case <-time.After(b.last):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
