package store

import (
	"context"
	"errors"
	"slices"

	"hongbao/lockclient"
)

// deletesPerWrite keeps a write far below ZooKeeper's size limit, and short enough not to stall other envelopes.
const deletesPerWrite = 1000

// Delete removes an envelope and its ledger. If it is interrupted, the envelope
// is already hidden, and a second call finishes the work.
func (s *Store) Delete(ctx context.Context, id string) error {
	terms, err := s.storedTerms(ctx, id)
	if err != nil {
		return err
	}
	// The fund goes first: that hides the envelope, and fences any turn that is running.
	ops := []lockclient.Op{
		lockclient.Delete(s.fundPath(terms.ID), lockclient.AnyVersion),
		lockclient.Set(s.deletionsPath(), []byte{}, lockclient.AnyVersion),
	}
	if terms.Listed {
		ops = append(ops, lockclient.Delete(s.listedPath()+"/"+terms.ID, lockclient.AnyVersion))
	}
	if terms.KeyHash != "" {
		ops = append(ops, lockclient.Delete(s.keysPath()+"/"+terms.KeyHash, lockclient.AnyVersion))
	}
	err = s.write(ctx, ops...)
	refusal, refused := errors.AsType[*lockclient.OpError](err)
	if hiddenBefore := refused && refusal.Index == 0 && errors.Is(err, lockclient.ErrNoNode); err != nil && !hiddenBefore {
		return err
	}
	return s.deleteTree(ctx, s.EnvelopePath(terms.ID))
}

// deleteTree starts over whenever others add or remove a node, as replicas do in the lock's queue.
func (s *Store) deleteTree(ctx context.Context, path string) error {
	for {
		children, _, err := s.client.Children(ctx, path)
		if errors.Is(err, lockclient.ErrNoNode) {
			return nil
		} else if err != nil {
			return err
		}
		ops := make([]lockclient.Op, 0, len(children)+1)
		for _, child := range children {
			ops = append(ops, lockclient.Delete(path+"/"+child, lockclient.AnyVersion))
		}
		for chunk := range slices.Chunk(append(ops, lockclient.Delete(path, lockclient.AnyVersion)), deletesPerWrite) {
			if err = s.write(ctx, chunk...); err != nil {
				break
			}
		}
		if err == nil {
			return nil
		}
		if refusal, refused := errors.AsType[*lockclient.OpError](err); refused && refusal.Path != path && errors.Is(err, lockclient.ErrNotEmpty) {
			err = s.deleteTree(ctx, refusal.Path)
		}
		if err != nil && !errors.Is(err, lockclient.ErrNoNode) && !errors.Is(err, lockclient.ErrNotEmpty) {
			return err
		}
	}
}

// WatchDeletions returns a channel that is closed when any envelope is deleted, or
// the session ends. What was read after the call can be trusted to exist until then.
func (s *Store) WatchDeletions(ctx context.Context) (<-chan struct{}, error) {
	deleted, err := s.client.Watch(ctx, s.deletionsPath())
	if errors.Is(err, lockclient.ErrNoNode) { // the server's data was wiped
		if err = s.Prepare(ctx); err == nil {
			return s.client.Watch(ctx, s.deletionsPath())
		}
	}
	return deleted, err
}
