package locks

import (
	"context"
	"errors"

	"hongbao/lockclient"
)

// zkPersistent holds the lock for as long as its node exists.
type zkPersistent struct{ *Kit }

func newZKPersistent(k *Kit) Lock { return zkPersistent{k} }

func (l zkPersistent) Acquire(ctx context.Context) error {
	for {
		err := l.ZK.Create(ctx, l.Path+"/holder", l.Owner)
		if !errors.Is(err, lockclient.ErrNodeExists) {
			return err
		}
		if err := l.ZK.Await(ctx, l.Path+"/holder"); err != nil {
			return err
		}
	}
}

func (l zkPersistent) Release(ctx context.Context) error {
	return l.ZK.Delete(ctx, l.Path+"/holder")
}
