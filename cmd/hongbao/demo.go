package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/pkg/browser"
	"github.com/rs/zerolog"

	"hongbao/internal/cluster"
	"hongbao/internal/lesson"
	"hongbao/web/httpserve"
)

// demoSession is shorter than a freeze in the Lab, so that a frozen holder loses its lock.
const demoSession = 4 * time.Second

type demoCommand struct {
	Replicas int `default:"5" help:"How many replicas to start."`
	doorFlags
	Share     bool   `help:"Let phones on the local network in."`
	ZK        string `name:"zk" default:"auto" help:"auto, apache, builtin, or the servers of a running ZooKeeper."`
	Data      string `placeholder:"DIR" type:"path" help:"Keep the envelopes in this folder. Needs Apache ZooKeeper."`
	NoBrowser bool   `help:"Don't open the browser."`
	Redis     string `default:"auto" help:"For the Redis locks: auto, real, builtin, or the address of a running Redis."`
	Postgres  string `placeholder:"URL" help:"For the sql-row lock: a running PostgreSQL. By default it starts one, if installed."`
	rootFlag
	tokenFlag
}

func (*demoCommand) Help() string {
	return `Starts ZooKeeper, replicas in lab mode and a gateway. Ctrl-C stops them all.

Examples:

	hongbao demo
	hongbao demo --share
	hongbao demo --public-url https://party.example.com --data ./envelopes`
}

func (c *demoCommand) Validate() error {
	if c.Replicas < 1 || c.Replicas > maxReplicas {
		return fmt.Errorf("--replicas must be from 1 to %d; the lessons need %d", maxReplicas, lesson.MinReplicas)
	}
	if c.ZK = tidyZK(c.ZK); isAddress(c.ZK) {
		if err := checkZK(c.ZK); err != nil {
			return err
		}
	}
	return c.doorFlags.Validate()
}

func (c *demoCommand) Run(ctx context.Context, log zerolog.Logger) error {
	listener, err := c.listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	err = c.run(ctx, listener, log)
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil // Ctrl-C while it was starting
	}
	return err
}

// listen goes beyond loopback only with --share.
func (c *demoCommand) listen() (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", httpserve.WithHost(c.Listen))
	switch {
	case err != nil:
		return httpserve.Listen(c.Listen) // which says what is wrong
	case address.IP.IsLoopback() && c.Share:
		address.IP = net.IPv4zero
	case !address.IP.IsLoopback() && !c.Share:
		return nil, usageError(fmt.Errorf("--listen %s would let the network in; add --share, or listen on 127.0.0.1:%d", c.Listen, address.Port))
	}
	return httpserve.Listen(address.String())
}

func (c *demoCommand) run(ctx context.Context, listener net.Listener, log zerolog.Logger) error {
	postgres := c.startPostgres(ctx, log) // beside ZooKeeper, since each takes about a second
	defer func() {
		if started := postgres(); started != nil {
			started.Stop()
		}
	}()
	zk, err := cluster.StartZooKeeper(ctx, cluster.ZooKeeperOptions{Kind: c.ZK, DataDir: c.Data})
	if err != nil {
		return err
	}
	defer zk.Stop()
	redis, err := cluster.StartRedis(ctx, cluster.RedisOptions{Kind: c.Redis})
	if err != nil {
		return err
	}
	defer redis.Stop()
	options := cluster.ReplicaOptions{
		Count: c.Replicas, ZK: zk.Addr(), Root: c.Root, Token: c.Token, SessionTimeout: demoSession,
		Lab: true, Redis: redis.Addr(), Postgres: c.Postgres, Restart: true,
	}
	if started := postgres(); started != nil {
		options.Postgres = started.URL()
	}
	if !zk.Owned() {
		options.NamePrefix = fmt.Sprintf("demo%d-", os.Getpid()) // or our r1 would take the place of theirs
	}
	replicas, err := cluster.StartReplicas(ctx, options)
	if err != nil {
		return err
	}
	defer replicas.Stop()

	door := gatewayCommand{storeFlags{zk.Addr(), c.rootFlag}, c.tokenFlag, c.doorFlags}
	return door.serve(ctx, listener, log, func(token string) {
		bound := listener.Addr().(*net.TCPAddr)
		c.announce(os.Stdout, bound, token, zk, redis)
		if !c.NoBrowser {
			go openBrowser(presenterLink(localURL(bound), token), log)
		}
	})
}

// startPostgres returns a function that waits for the server, or for nil. Only one lock needs it.
func (c *demoCommand) startPostgres(ctx context.Context, log zerolog.Logger) func() *cluster.Postgres {
	result := sync.OnceValue(func() *cluster.Postgres {
		if c.Postgres != "" {
			return nil
		}
		started, err := cluster.StartPostgres(ctx)
		if err != nil && !errors.Is(err, cluster.ErrNotInstalled) && ctx.Err() == nil {
			log.Warn().Err(err).Msg("going on without the sql-row lock")
		}
		return started
	})
	go result()
	return result
}

func (c *demoCommand) announce(out io.Writer, bound *net.TCPAddr, token string, zk *cluster.ZooKeeper, redis *cluster.Redis) {
	fate := "end with this demo; --data DIR keeps them"
	switch {
	case zk.Builtin():
		fate = "are in memory, and end with this demo"
	case c.Data != "":
		fate = "are kept in " + c.Data
	case !zk.Owned():
		fate = "stay in that ZooKeeper"
	}
	phones := "can't join; add --share to let the local network in"
	if c.Share || c.PublicURL != "" {
		phones = strings.Join(c.addresses(bound), " or ")
	}
	fmt.Fprintf(out, `hongbao is ready, with %d replicas. Ctrl-C stops it.

  Presenter's link  %s
  Phones            %s
  ZooKeeper         %s, at %s
  Redis             %s
  Envelopes         %s

Or send an envelope from a terminal:

  curl %sapi/envelopes -H %s -d '{"amount": "88.88", "shares": 8, "listed": true}'

`, c.Replicas, presenterLink(localURL(bound), token), phones, zk.Name(), zk.Addr(), redis.Name(), fate,
		localURL(bound), shellQuote("Authorization: Bearer "+token))
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func openBrowser(link string, log zerolog.Logger) {
	browser.Stdout, browser.Stderr = nil, nil
	if browser.OpenURL(link) != nil {
		log.Warn().Msg("no browser could be opened; open the presenter's link yourself")
	}
}
