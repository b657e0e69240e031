package teller

import (
	"errors"
	"time"

	"hongbao/lockclient"
)

// Most envelopes are small, and no two replicas want one at the same moment. Queueing for such a lock
// costs three requests to pay a claim or two. So a small turn first tries to do without the queue: it
// reads the fund with no lock, and commits only if the lock is free and the fund's version is the same.
// Those commits travel together, whatever their envelopes; see [lockclient.Client.CommitIfFree].
// An envelope that proves contended goes through the queue, which is fair.
const (
	maxUnqueuedBytes = 4 << 10
	// maxUnqueuedTurns keeps the time from a read to its commit short, and so conflicts rare. The rest wait to read.
	maxUnqueuedTurns = 64
	maxConflicts     = 2
	// After a wait in the queue, an envelope counts as contended for some times as long, and at least a moment.
	contendedWaits  = 8
	minContendedFor = 50 * time.Millisecond
	// quietReads is how often a fund that others have changed must be found unchanged before we stop reading it.
	quietReads = 4
)

// contention is what a desk has learned of other replicas' interest in its envelope.
type contention struct {
	until     time.Time // turns go through the queue until then
	conflicts int       // since the last commit
	readsDue  int       // unqueued turns that must read the fund first
}

// maySkipQueue reports whether the next turn may try to.
func (d *desk) maySkipQueue() bool {
	c := &d.contention
	if d.teller.options.AlwaysQueue || d.terms.WorkMillis > 0 || d.ticket != nil || len(d.queue) >= crowdRequests ||
		c.conflicts >= maxConflicts || time.Now().Before(c.until) {
		return false
	}
	bytes := 0
	for _, r := range d.queue {
		bytes += r.bytes
	}
	return bytes <= maxUnqueuedBytes
}

// read notes whether a new read of the fund shows that others have changed it.
func (c *contention) read(changed bool) {
	if c.readsDue = max(c.readsDue-1, 0); changed {
		c.readsDue = quietReads
	}
}

func (c *contention) waited(inQueue time.Duration) {
	c.until = time.Now().Add(max(contendedWaits*inQueue, minContendedFor))
}

// failed notes why an unqueued turn did, and reports whether to try again at once.
func (c *contention) failed(failure error) (again bool) {
	if errors.Is(failure, lockclient.ErrBadVersion) {
		c.conflicts, c.readsDue = c.conflicts+1, quietReads
		return true
	}
	// After a lost reply, too: the write can't apply once our node is in the queue, so the next turn's read settles it.
	c.conflicts = maxConflicts
	return errors.Is(failure, lockclient.ErrLocked)
}
