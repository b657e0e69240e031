package teller

import (
	"errors"
	"time"

	"hongbao/lockclient"
)

// The bounds on a turn that skips the queue; see round.go.
const (
	maxUnqueuedBytes = 4 << 10
	maxSetbacks      = 2

	// After a wait in the queue, an envelope counts as contended for some times as long, and at least a moment.
	contendedWaits  = 8
	minContendedFor = 50 * time.Millisecond

	// quietReads is how often a fund that others have changed must be found unchanged before we stop reading it.
	quietReads = 4
)

// contention is what a desk has learned of other replicas' interest in its envelope.
type contention struct {
	until    time.Time // turns go through the queue until then
	setbacks int       // rounds that have failed to pay, since the last commit
	readsDue int       // rounds that must read the fund first
}

// maySkipQueue reports whether the desk's next turn may be taken in a round.
func (d *desk) maySkipQueue() bool {
	c := &d.contention
	if d.teller.options.AlwaysQueue || d.terms.WorkMillis > 0 || d.ticket != nil || d.loader.running() ||
		len(d.queue) >= crowdRequests || c.setbacks >= maxSetbacks || !c.until.IsZero() && time.Now().Before(c.until) {
		return false
	}
	bytes := 0
	for _, r := range d.queue {
		if bytes += r.bytes; r.findIn != nil {
			return false
		}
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

// failed notes why a round did not pay. Unless another replica was merely quicker, the next turn joins the queue.
// That also settles a lost reply: the write can't apply once our node is there, and the turn's read shows if it did.
func (c *contention) failed(failure error) {
	if errors.Is(failure, lockclient.ErrBadVersion) {
		c.setbacks, c.readsDue = c.setbacks+1, quietReads
	} else {
		c.setbacks = maxSetbacks
	}
}
