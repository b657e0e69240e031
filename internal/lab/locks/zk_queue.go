package locks

import (
	"context"

	"hongbao/lockclient"
)

// zkQueue is ZooKeeper's own recipe, as lockclient has it:
//
//  1. Create an ephemeral sequential node.
//  2. List the nodes. If ours has the lowest number, we hold the lock.
//  3. If not, watch the node just before ours, and go to 2 when it goes.
//  4. To unlock, delete our node.
type zkQueue struct {
	*Kit
	hold *lockclient.Hold
}

func newZKQueue(k *Kit) Lock { return &zkQueue{Kit: k} }

func (l *zkQueue) Acquire(ctx context.Context) error {
	ticket, err := l.ZK.Join(ctx, l.Path)
	if err != nil {
		return err
	}
	l.hold, err = ticket.Wait(ctx)
	return err
}

func (l *zkQueue) Release(ctx context.Context) error { return l.hold.Unlock(ctx) }
