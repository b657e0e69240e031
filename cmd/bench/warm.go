package main

import (
	"context"
	"strconv"

	"golang.org/x/sync/errgroup"

	"hongbao/lockclient"
)

// warmZooKeeper lets the JVM compile the paths that locks use, as it has in any
// server that has run for a minute. Redis needs nothing of the kind.
func (r *rig) warmZooKeeper(ctx context.Context) error {
	const workers, locks, turns = 32, 8, 500
	client := r.Client
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		path := "/bench-warm/" + strconv.Itoa(worker%locks)
		group.Go(func() error {
			for range turns {
				hold, err := client.Lock(ctx, path, lockclient.LockOptions{})
				if err != nil {
					return err
				}
				if err := hold.Commit(ctx,
					lockclient.Set(path, make([]byte, 1024), lockclient.AnyVersion)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
