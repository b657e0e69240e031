package teller

import (
	"context"

	"hongbao/envelope"
)

// resume decides what the desk may still believe, now that ZooKeeper may have been restored from a backup.
// All is read again but the index, which is too costly for that: it stays if the ledger continues it.
// No answer comes from the index meanwhile, since the desk is stale until its next refresh.
func (d *desk) resume(ctx context.Context) (err error) {
	if d.history != nil && d.history.Err() == nil {
		return nil
	}
	history, err := d.teller.store.Client().History(ctx)
	if err != nil {
		return err
	}
	if d.history == nil { // it is new, and believes nothing
		d.history = history
		return nil
	}
	d.leaveQueue()
	d.loader, d.complete = loader{}, slotSet{}
	continues := false
	if d.latest.Seq > 0 {
		if continues, err = d.teller.store.Continues(ctx, d.terms, d.latest); err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.snapshot, d.history = nil, history
	if !continues {
		d.slots, d.latest = [envelope.Slots]*slot{}, envelope.Claim{}
	}
	// Past the latest claim, a slot knew only that no user was its own, and nothing vouches for that.
	for _, s := range &d.slots {
		if s != nil {
			s.through, s.nextPage = min(s.through, d.latest.Seq), min(s.nextPage, d.latestPage)
		}
	}
	return nil
}
