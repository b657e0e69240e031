package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/redis/go-redis/v9"

	"hongbao/envelope/store"
	"hongbao/internal/cluster"
	"hongbao/lockclient"
	"hongbao/web/api"
)

const (
	token       = "bench"
	callTimeout = 30 * time.Second
)

// A rig is the servers that every contender shares. Both stores sync each write before they answer.
type rig struct {
	dir    string
	binary string // the product, built from this module
	zk     *cluster.ZooKeeper
	store  *store.Store
	redis  *redis.Client
	stops  []func()
}

func (r *rig) stop() {
	for i := len(r.stops) - 1; i >= 0; i-- {
		r.stops[i]()
	}
}

// start needs stop to be called, even if it fails.
func (r *rig) start(ctx context.Context, members int) error {
	dir, remove, err := cluster.TempDir("hongbao-bench-")
	if err != nil {
		return err
	}
	r.dir, r.binary, r.stops = dir, filepath.Join(dir, "hongbao"), append(r.stops, remove)
	if output, err := exec.CommandContext(ctx, "go", "build", "-o", r.binary, "hongbao/cmd/hongbao").CombinedOutput(); err != nil {
		return fmt.Errorf("building the product; run bench from inside its module: %w\n%s", err, output)
	}
	r.zk, err = cluster.StartZooKeeper(ctx, cluster.ZooKeeperOptions{Kind: cluster.Apache, Members: members, DataDir: r.dataDir()})
	if err != nil {
		return err
	}
	r.stops = append(r.stops, r.zk.Stop)
	client, err := lockclient.Dial(ctx, r.zk.Addr(), lockclient.Options{})
	if err != nil {
		return err
	}
	r.store, r.stops = store.New(client, store.DefaultRoot), append(r.stops, client.Close)
	fmt.Printf("%s with %d member(s), %s, %d cores\n", r.zk.Name(), members, runtime.Version(), runtime.NumCPU())
	return r.store.Prepare(ctx)
}

func (r *rig) dataDir() string { return filepath.Join(r.dir, "zookeeper") }

func (r *rig) startRedis(ctx context.Context) error {
	server, err := cluster.StartRedis(ctx, cluster.RedisOptions{Kind: cluster.Real, Durable: true})
	if err != nil {
		return err
	}
	r.redis = redis.NewClient(&redis.Options{Addr: server.Addr(), ReadTimeout: -1})
	r.stops = append(r.stops, server.Stop, func() { _ = r.redis.Close() })
	fmt.Printf("%s with appendfsync always\n", server.Name())
	// Rewriting its log in the middle of a run would only slow Redis down.
	return r.redis.ConfigSet(ctx, "auto-aof-rewrite-percentage", "0").Err()
}

// enter runs one contender's replicas, until the entrant is stopped.
func (r *rig) enter(ctx context.Context, who contender, replicas int, productArgs ...string) (*entrant, error) {
	options := cluster.ReplicaOptions{Count: replicas, ZK: r.zk.Addr(), Token: token, Binary: r.binary, Args: productArgs}
	if who != product {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		options.Binary, options.Args = self, []string{"--peer", string(who), "--redis", r.redis.Options().Addr}
	}
	fleet, err := cluster.StartReplicas(ctx, options)
	if err != nil {
		return nil, err
	}
	e := &entrant{who: who, rig: r, fleet: fleet, urls: fleet.URLs()}
	for _, url := range e.urls {
		client, err := api.NewDirectClient(url, token, callTimeout)
		if err != nil {
			fleet.Stop()
			return nil, err
		}
		e.clients = append(e.clients, client)
	}
	return e, nil
}
