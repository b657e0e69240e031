package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/rs/zerolog"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/envelope/teller"
	"hongbao/internal/cluster"
	"hongbao/lockclient"
	"hongbao/web"
	"hongbao/web/httpserve"
)

// serveCommand takes the flags that package cluster gives a replica.
type serveCommand struct {
	ZK         string `name:"zk"`
	Listen     string
	Name       string
	Supervised bool
	Token      string `env:"HONGBAO_TOKEN"`
	Peer       string
	Redis      string
}

// Run serves the product's own handlers, with a peer in place of the teller.
func (c *serveCommand) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cluster.StopWithSupervisor(stop)
	client, err := lockclient.Dial(ctx, c.ZK, lockclient.Options{Owner: c.Name, ConnectTimeout: time.Minute})
	if err != nil {
		return err
	}
	defer client.Close()
	s := store.New(client, store.DefaultRoot)
	payer, err := c.payer(ctx)
	if err != nil {
		return err
	}
	listener, err := httpserve.Listen(c.Listen)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	return httpserve.Serve(ctx, listener, web.New(web.Config{
		Store: s, Teller: peerTeller{teller.New(s, teller.Options{}), payer},
		Token: func() string { return c.Token }, Log: zerolog.New(os.Stderr),
	}))
}

func (c *serveCommand) payer(ctx context.Context) (peer, error) {
	switch contender(c.Peer) {
	case zkLock, zkLockGated:
		return newZKLockPeer(c.ZK, c.Name, contender(c.Peer) == zkLockGated)
	case redisLua, redisPipelined:
		return newRedisPeer(ctx, c.Redis, c.Name, contender(c.Peer) == redisPipelined)
	case noStorageLate:
		return &latePeer{memoryPeer: memoryPeer{replica: c.Name}}, nil
	case noStorage:
		return &memoryPeer{replica: c.Name}, nil
	}
	return nil, fmt.Errorf("there is no peer %q", c.Peer)
}

// A peer is another way to pay claims.
type peer interface {
	Pay(ctx context.Context, terms *envelope.Terms, results []envelope.Result) error
}

// A peerTeller has a peer pay in the teller's stead.
type peerTeller struct {
	web.Teller
	peer peer
}

func (t peerTeller) Pay(ctx context.Context, terms *envelope.Terms, results []envelope.Result) error {
	return t.peer.Pay(ctx, terms, results)
}

// Terms costs a peer nothing: the first letter of its envelope's id gives the size, and the
// envelope comes into being with its first claim.
func (peerTeller) Terms(_ context.Context, id string) (*envelope.Terms, error) {
	shares := int64(envelope.MaxShares)
	if id[0] == classroomMark {
		shares = classroomShares
	}
	return &envelope.Terms{
		ID: id, TotalCents: envelope.Cents(shares) * centsPerShare, Shares: shares,
		Split: envelope.DoubleMean, MinCents: 1, Strategy: envelope.Batched,
	}, nil
}
