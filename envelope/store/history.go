package store

import (
	"context"
	"errors"

	"hongbao/envelope"
)

// InOneHistory runs a job under a context that also ends when the connection to ZooKeeper breaks, so
// that all its reads come from one history; see [zkconn.Conn.History]. If the job fails after
// such a break, it is started again on the next connection.
func (s *Store) InOneHistory(ctx context.Context, job func(context.Context) error) error {
	for {
		history, err := s.client.History(ctx)
		if err != nil {
			return err
		}
		// The history is the parent, since its end must show before the next connection can answer.
		both, cancel := context.WithCancelCause(history)
		stop := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
		err = job(both)
		stop()
		cancel(nil)
		if err == nil || history.Err() == nil {
			return err
		}
	}
}

// Fresh is like [Store.InOneHistory], and the job's reads also show every write that was complete
// before the call. Without that barrier, a server that lags would answer with old data.
func (s *Store) Fresh(ctx context.Context, job func(context.Context) error) error {
	return s.InOneHistory(ctx, func(ctx context.Context) error {
		if err := s.client.Barrier(ctx); err != nil {
			return err
		}
		return job(ctx)
	})
}

// Continues reports whether an envelope's ledger still has a claim that was read in an earlier history.
// A claim names its turn, and each turn builds on the one before, so then it has all the earlier ones too.
func (s *Store) Continues(ctx context.Context, terms *envelope.Terms, earlier envelope.Claim) (bool, error) {
	// In a new session, the server that we have reached may lag behind what we saw.
	if err := s.client.Barrier(ctx); err != nil {
		return false, err
	}
	snapshot, err := s.Snapshot(ctx, terms)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	for claim, err := range s.Claims(ctx, terms.ID, snapshot, earlier.Seq-1, 1) {
		return err == nil && *claim == earlier, err
	}
	return false, nil
}

// WatchDeletions returns a channel that is closed when any envelope is deleted, or
// the history ends. What was read after the call can be trusted to exist until then.
func (s *Store) WatchDeletions(ctx context.Context) (deleted <-chan struct{}, err error) {
	err = s.prepared(ctx, func() error {
		deleted, err = s.client.Watch(ctx, s.deletionsPath())
		return err
	})
	return deleted, err
}
