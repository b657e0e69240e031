package main

import (
	"context"

	"hongbao/envelope/store"
	"hongbao/lockclient"
)

// rootFlag and tokenFlag are embedded in each command that they apply to.
type rootFlag struct {
	Root string `default:"/hongbao" help:"The ZooKeeper node under which everything is kept."`
}

type tokenFlag struct {
	Token string `placeholder:"TOKEN" help:"The operator token. By default a random one, which the first replica stores in ZooKeeper."`
}

// storeFlags name a ZooKeeper that already runs.
type storeFlags struct {
	ZK string `name:"zk" required:"" placeholder:"HOST:PORT,..." help:"ZooKeeper's servers. The port defaults to 2181, and a trailing /path is a prefix."`
	rootFlag
}

// open connects to the store. Close its client when done.
func (f storeFlags) open(ctx context.Context, options lockclient.Options) (*store.Store, error) {
	client, err := lockclient.Dial(ctx, f.ZK, options)
	if err != nil {
		return nil, err
	}
	return store.New(client, f.Root), nil
}
