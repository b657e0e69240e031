package main

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"hongbao/envelope/store"
	"hongbao/lockclient"
	"hongbao/web/httpserve"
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
	if err := checkZK(f.ZK); err != nil {
		return nil, err
	}
	client, err := lockclient.Dial(ctx, f.ZK, options)
	if err != nil {
		return nil, err
	}
	return store.New(client, f.Root), nil
}

// checkZK tells a badly written --zk, which is wrong usage, from one that can't be reached.
func checkZK(address string) error {
	if err := lockclient.CheckAddress(address); err != nil {
		return usageError(fmt.Errorf("--zk: %w", err))
	}
	return nil
}

// checkListen tells a badly written --listen, which is wrong usage, from one that can't be opened.
func checkListen(address string) error {
	_, port, err := net.SplitHostPort(httpserve.WithHost(address))
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fmt.Errorf("--listen: %q is not an address; write a port, or host:port such as 127.0.0.1:8081", address)
	}
	return nil
}
