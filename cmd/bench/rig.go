package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"hongbao/envelope/store"
	"hongbao/internal/cluster"
	"hongbao/loadgen/direct"
	"hongbao/web/api"
)

const (
	token       = "bench"
	callTimeout = 30 * time.Second
)

// A rig is the servers that every contender shares. Both stores sync each write before they answer.
type rig struct {
	*cluster.Stack
	store     *store.Store
	dir       string
	removeDir func()
	binary    string        // the product, built from this module
	redis     *redis.Client // nil unless there are peers
}

func (r *rig) stop() {
	if r.redis != nil {
		_ = r.redis.Close()
	}
	if r.Stack != nil {
		r.Stop()
	}
	if r.removeDir != nil {
		r.removeDir()
	}
}

// start needs stop to be called, even if it fails.
func (r *rig) start(ctx context.Context, members int, peers bool) (err error) {
	if r.dir, r.removeDir, err = cluster.TempDir("hongbao-bench-"); err != nil {
		return err
	}
	r.binary = filepath.Join(r.dir, "hongbao")
	build := exec.CommandContext(ctx, "go", "build", "-o", r.binary, "hongbao/cmd/hongbao")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the product; run bench from inside its module: %w\n%s", err, output)
	}
	options := cluster.StackOptions{
		ZooKeeper: cluster.ZooKeeperOptions{Kind: cluster.Apache, Members: members, DataDir: r.dataDir()},
	}
	if peers {
		options.Redis = &cluster.RedisOptions{Kind: cluster.Real, Durable: true}
	}
	if r.Stack, err = cluster.StartStack(ctx, options); err != nil {
		return err
	}
	fmt.Printf("%s with %d member(s), %s, %d cores\n", r.ZooKeeper.Name(), members, runtime.Version(), runtime.NumCPU())
	r.store = store.New(r.Client, store.DefaultRoot)
	if err := r.store.Prepare(ctx); err != nil || !peers {
		return err
	}
	fmt.Printf("%s with appendfsync always\n", r.Redis.Name())
	r.redis = redis.NewClient(&redis.Options{Addr: r.Redis.Addr(), ReadTimeout: -1})
	// Rewriting its log in the middle of a run would only slow Redis down.
	return r.redis.ConfigSet(ctx, "auto-aof-rewrite-percentage", "0").Err()
}

func (r *rig) dataDir() string { return filepath.Join(r.dir, "zookeeper") }

// enter runs one contender's replicas, until the entrant is stopped.
func (r *rig) enter(ctx context.Context, who contender, replicas int, productArgs ...string) (*entrant, error) {
	options := cluster.ReplicaOptions{Count: replicas, Token: token, Binary: r.binary, Args: productArgs}
	if who != product {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		options.Binary, options.Args = self, []string{"--peer", string(who), "--redis", r.redis.Options().Addr}
	}
	fleet, err := r.StartReplicas(ctx, options)
	if err != nil {
		return nil, err
	}
	e := &entrant{who: who, rig: r, fleet: fleet, urls: fleet.URLs()}
	for _, url := range e.urls {
		client, err := api.NewClient(url, token, callTimeout)
		claims, claimsErr := direct.New(url, token, callTimeout)
		if err = cmp.Or(err, claimsErr); err != nil {
			fleet.Stop()
			return nil, err
		}
		e.clients, e.claims = append(e.clients, client), append(e.claims, claims)
	}
	return e, nil
}

// startGateway runs a gateway in front of the product's replicas.
func (r *rig) startGateway(ctx context.Context) (url string, stop func(), err error) {
	cmd := exec.CommandContext(ctx, r.binary, "gateway", "--zk", r.ZooKeeper.Addr(), "--listen", "0", "--token", token)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", nil, err
	}
	stop = func() {
		_ = cmd.Process.Kill() // it fails only if the process has ended
		_ = cmd.Wait()
	}
	if _, err := fmt.Fscanf(output, "Presenter's link: %s", &url); err != nil {
		stop()
		return "", nil, fmt.Errorf("starting the gateway: %w", err)
	}
	url, _, _ = strings.Cut(url, "/#")
	return url, stop, nil
}
