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
	client, data := r.Client, make([]byte, 1024)
	write := func(path string) lockclient.Op { return lockclient.Set(path, data, lockclient.AnyVersion) }
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		path := "/bench-warm/" + strconv.Itoa(worker%locks)
		group.Go(func() error {
			for range turns {
				hold, err := client.Lock(ctx, path, lockclient.LockOptions{})
				if err != nil {
					return err
				}
				if err := hold.Commit(ctx, write(path)); err != nil {
					return err
				}
			}
			own := path + "-" + strconv.Itoa(worker)
			err := client.EnsurePath(ctx, own)
			for turn := 0; turn < 4*turns && err == nil; turn++ {
				if _, _, err = client.Get(ctx, own); err == nil {
					err = client.CommitIfFree(ctx,
						lockclient.FreeCommit{Path: own, Ops: []lockclient.Op{write(own)}})[0]
				}
			}
			return err
		})
	}
	return group.Wait()
}
