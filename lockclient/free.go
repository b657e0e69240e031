package lockclient

import (
	"context"
	"errors"

	"hongbao/lockclient/zkconn"
)

// CommitIfFree applies the operations only if nobody holds the lock or waits for it, and otherwise returns
// [ErrLocked]. It is a lock, a commit and an unlock in one step, and shares its request with other such calls.
//
// Whatever the operations were drawn from was read without the lock, so they must name its version. The lock's
// node must exist; it is made anew, with no data and open to all. After [ErrUnknown] the write may yet apply, but not
// while the lock is held or waited for.
func (c *Client) CommitIfFree(ctx context.Context, path string, ops ...Op) error {
	// A node can be deleted only if it has no children, and these are the queue.
	proof := []Op{zkconn.Fence(path), Create(path, []byte{})}
	err := c.WriteMerged(ctx, append(proof, ops...)...)
	if refusal, refused := errors.AsType[*OpError](err); refused {
		if refusal.Index >= len(proof) {
			refusal.Index -= len(proof)
		} else if errors.Is(err, ErrNotEmpty) || errors.Is(err, ErrBadVersion) { // for the second, see zkconn.Fence
			return ErrLocked
		}
	}
	return err
}
