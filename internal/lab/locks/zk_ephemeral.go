package locks

import (
	"context"
	"errors"

	"hongbao/lockclient"
)

// zkEphemeral ties its node to the session, so that it goes when the holder does.
// Every waiter watches that one node.
type zkEphemeral struct{ *Kit }

func newZKEphemeral(k *Kit) Lock { return zkEphemeral{k} }

func (l zkEphemeral) Acquire(ctx context.Context) error {
	for {
		err := l.ZK.CreateEphemeral(ctx, l.Path+"/holder", l.Owner)
		if !errors.Is(err, lockclient.ErrNodeExists) {
			return err
		}
		if err := l.ZK.Await(ctx, l.Path+"/holder"); err != nil {
			return err
		}
	}
}

func (l zkEphemeral) Release(ctx context.Context) error {
	return l.ZK.Delete(ctx, l.Path+"/holder")
}
