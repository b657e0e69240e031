package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"hongbao/envelope"
	"hongbao/envelope/store"
	"hongbao/internal/cluster"
	"hongbao/internal/ladder"
	"hongbao/lockclient"
)

const (
	defaultReplicas = 5
	manyReplicas    = 20             // beyond this, each is made to keep its heap small, since they share one machine
	maxReplicas     = envelope.Slots // any more would get no slot
)

// placeFlags say which replicas loadgen or a lesson works on.
type placeFlags struct {
	Targets  []string      `group:"Where" name:"target" sep:"none" placeholder:"URL" help:"Replicas or a gateway that already run. Repeatable."`
	Attach   bool          `group:"Where" help:"Use the replicas that are registered in --zk, and its token."`
	Replicas *whole        `group:"Where" placeholder:"5" help:"With neither of those: how many replicas to start."`
	ZK       string        `group:"Where" name:"zk" default:"auto" help:"A running ZooKeeper's host:port,..., or the one to start: apache, builtin, or auto for Apache where it is installed."`
	Wait     time.Duration `group:"Where" default:"30s" help:"How long to wait for the targets to be ready."`
	Redis    string        `group:"Where" placeholder:"HOST:PORT" help:"The Redis for a redis-* strategy. By default it starts one."`
	Postgres string        `group:"Where" placeholder:"URL" help:"The PostgreSQL for sql-row. By default it starts one, if installed."`
	Verbose  bool          `group:"Output" short:"v" help:"Show the logs of the replicas that it starts."`

	rootFlag  `group:"Where"`
	tokenFlag `group:"Where"`

	replicas int // Replicas, or the default
}

func (f *placeFlags) startsReplicas() bool { return len(f.Targets) == 0 && !f.Attach }

func (f *placeFlags) startsZooKeeper() bool { return !isAddress(f.ZK) }

// isAddress reports whether the value of --zk names a running ZooKeeper, and not a kind to start.
func isAddress(zk string) bool {
	return !slices.Contains([]string{"", cluster.Auto, cluster.Apache, cluster.Builtin}, zk)
}

// tidyZK lets a kind of ZooKeeper be written in any case.
func tidyZK(zk string) string {
	if kind := strings.ToLower(strings.TrimSpace(zk)); !isAddress(kind) {
		return kind
	}
	return zk
}

// tidy splits lists of targets. An empty one stays, and is refused, since it would otherwise put another cluster to the test.
func (f *placeFlags) tidy() {
	if len(f.Targets) > 0 {
		f.Targets = strings.Split(strings.TrimSuffix(strings.Join(f.Targets, ","), ","), ",")
	}
	f.ZK = tidyZK(f.ZK)
}

// settle fills in the number of replicas, and refuses flags that contradict each other.
func (f *placeFlags) settle(replicas int) error {
	switch f.replicas = f.Replicas.or(replicas); {
	case f.replicas < 1 || f.replicas > maxReplicas:
		return envelope.Invalid("replicas", "must be from 1 to %d", maxReplicas)
	case f.Attach && len(f.Targets) > 0:
		return envelope.Invalid("attach", "finds its own targets; give either it or --target")
	case f.Attach && f.startsZooKeeper():
		return envelope.Invalid("attach", "needs the address of a running ZooKeeper; add one, such as --zk 127.0.0.1:2181")
	}
	return nil
}

// A place is what a run has started or connected to.
type place struct {
	temporary bool // its ZooKeeper ends with the run
	closers   []func()
}

func (p *place) close() {
	for _, closer := range slices.Backward(p.closers) {
		closer()
	}
}

// connect starts the ZooKeeper that the flags ask for, unless they name one that runs, and opens the store in it.
func (f *placeFlags) connect(ctx context.Context, p *place) (*cluster.ZooKeeper, *store.Store, error) {
	zk, err := cluster.StartZooKeeper(ctx, cluster.ZooKeeperOptions{Kind: f.ZK})
	if err != nil {
		return nil, nil, err
	}
	p.closers, p.temporary = append(p.closers, zk.Stop), zk.Owned()
	s, err := storeFlags{zk.Addr(), f.rootFlag}.open(ctx, lockclient.Options{})
	if err != nil {
		return nil, nil, err
	}
	p.closers = append(p.closers, s.Client().Close)
	return zk, s, nil
}

// storedToken is "" if the replicas were given their token. They will then ask for --token.
func storedToken(ctx context.Context, s *store.Store) (string, error) {
	token, err := s.Token(ctx)
	if errors.Is(err, store.ErrNoToken) {
		return "", nil
	}
	return token, err
}

func (f *placeFlags) registered(ctx context.Context, s *store.Store) (urls []string, _ error) {
	replicas, err := s.Replicas(ctx)
	if err == nil && len(replicas) == 0 {
		err = fmt.Errorf("no replica is registered under %s at %s", f.Root, f.ZK)
	}
	for _, replica := range replicas {
		urls = append(urls, replica.URL)
	}
	return urls, err
}

func (f *placeFlags) startReplicas(ctx context.Context, p *place, options cluster.ReplicaOptions, needs string) (urls []string, err error) {
	options.Count, options.Root, options.Restart = f.replicas, f.Root, true
	if f.replicas > manyReplicas {
		options.Env = append(options.Env, "GOGC=30")
	}
	if f.Verbose {
		options.Log = os.Stderr
	}
	if !p.temporary && options.NamePrefix == "" {
		// Named r1, a replica of ours would take over the registration of a replica of theirs.
		options.NamePrefix = fmt.Sprintf("loadgen%d-", os.Getpid())
	}
	switch {
	case needs == ladder.Redis:
		redis, err := cluster.StartRedis(ctx, cluster.RedisOptions{Kind: f.Redis})
		if err != nil {
			return nil, err
		}
		p.closers, options.Redis = append(p.closers, redis.Stop), redis.Addr()
	case needs == ladder.Postgres && f.Postgres != "":
		options.Postgres = f.Postgres
	case needs == ladder.Postgres:
		postgres, err := cluster.StartPostgres(ctx)
		if err != nil {
			return nil, fmt.Errorf("%w, or give --postgres the URL of one that runs", err)
		}
		p.closers, options.Postgres = append(p.closers, postgres.Stop), postgres.URL()
	}
	replicas, err := cluster.StartReplicas(ctx, options)
	if err != nil {
		return nil, err
	}
	p.closers = append(p.closers, replicas.Stop)
	return replicas.URLs(), nil
}
