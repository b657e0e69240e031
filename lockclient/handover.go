package lockclient

import (
	"context"
	"errors"

	"hongbao/lockclient/zkconn"
)

// If every waking listed the queue, a round of n waiters would cost n listings of n names. So a holder sets its
// node just before it deletes it, in the same write. Its successor's watch then says "set", where a waiter
// that merely left, or a holder of another library, gives "deleted".
//
// "Set" is only a hint: the successor's own node may have been deleted, and anyone can set a node. So only
// a waiter whose commit will catch both takes it for the lock; see [LockOptions.Unconfirmed].
// Any other lists the queue.

// handOverOps end a hold. Both fail if the node has gone.
func (t *Ticket) handOverOps() []Op {
	return []Op{Set(t.nodePath(), []byte{}, AnyVersion), zkconn.Fence(t.nodePath())}
}

// handOver deletes the node of a hold that ends with no commit.
func (t *Ticket) handOver(ctx context.Context) (missing bool, err error) {
	if !t.crowded || !t.options.Unconfirmed || !t.client.Connected() {
		// A plain delete is cheaper, and waits for a server.
		return t.remove(ctx)
	}
	missing, _, err = zkconn.Await(ctx, func() (bool, error) {
		_, failure := t.client.Send(context.Background(), t.handOverOps()...)
		if failure == nil {
			return false, nil
		}
		missing, err := t.remove(context.Background())
		return missing && !errors.Is(failure, ErrUnknown), err
	}, nil)
	return missing, err
}
