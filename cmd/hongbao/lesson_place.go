package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"hongbao/envelope/store"
	"hongbao/internal/cluster"
	"hongbao/internal/ladder"
	"hongbao/internal/lesson"
	"hongbao/web/api"
)

// open finds or starts replicas for the strategies. It is safe to close them twice.
func (c *lessonCommand) open(ctx context.Context, log zerolog.Logger, strategies []string) (lab lesson.Lab, closeLab func(), err error) {
	p := &place{}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	lab.URLs, lab.Token = c.Targets, strings.TrimSpace(c.Token)
	var envelopes *store.Store
	if c.startsReplicas() || !c.startsZooKeeper() {
		var zk *cluster.ZooKeeper
		if zk, envelopes, err = c.connect(ctx, p); err != nil {
			return lab, nil, err
		}
		if c.startsReplicas() {
			if lab.URLs, err = c.start(ctx, log, p, zk, strategies); err != nil {
				return lab, nil, err
			}
		}
	}
	err = c.await(ctx, &lab, envelopes)
	return lab, sync.OnceFunc(p.close), err
}

// start starts the replicas, with those stores that the strategies need and that are to be had.
func (c *lessonCommand) start(ctx context.Context, log zerolog.Logger, p *place, zk *cluster.ZooKeeper, strategies []string) ([]string, error) {
	needs := map[string]bool{}
	for _, name := range strategies {
		strategy, _ := ladder.Find(name)
		needs[strategy.Needs] = true
	}
	options := cluster.ReplicaOptions{ZK: zk.Addr(), Token: c.Token, Lab: true, Postgres: c.Postgres}
	if !p.temporary {
		options.NamePrefix = fmt.Sprintf("l%d-", os.Getpid())
	}
	stores := []string{zk.Name()}
	if needs[ladder.Redis] {
		redis, err := cluster.StartRedis(ctx, cluster.RedisOptions{Kind: c.Redis})
		if err != nil {
			return nil, err
		}
		p.closers, options.Redis, stores = append(p.closers, redis.Stop), redis.Addr(), append(stores, redis.Name())
	}
	if needs[ladder.Postgres] && c.Postgres == "" {
		postgres, err := cluster.StartPostgres(ctx)
		if err == nil {
			p.closers, options.Postgres, stores = append(p.closers, postgres.Stop), postgres.URL(), append(stores, "PostgreSQL")
		} else if !errors.Is(err, cluster.ErrNotInstalled) { // else the row will say how to get it
			log.Warn().Err(err).Msg("going on without PostgreSQL")
		}
	}
	log.Info().Msgf("starting %d replicas on %s", c.replicas, strings.Join(stores, ", "))
	return c.startReplicas(ctx, p, options, "")
}

// await fills in what the flags left open, and waits for enough replicas to be ready.
func (c *lessonCommand) await(ctx context.Context, lab *lesson.Lab, envelopes *store.Store) error {
	for deadline := time.Now().Add(c.Wait); ; {
		err := c.discover(ctx, lab, envelopes)
		if err == nil {
			err = lab.Ready(ctx)
		}
		refused := api.CodeOf(err) != "" && api.CodeOf(err) != api.Busy
		if err == nil || refused || time.Now().After(deadline) || !pause(ctx) {
			return err
		}
	}
}

func (c *lessonCommand) discover(ctx context.Context, lab *lesson.Lab, envelopes *store.Store) (err error) {
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if c.Attach {
		if lab.URLs, err = c.registered(ctx, envelopes); err != nil {
			return err
		}
	}
	if lab.Token == "" && envelopes != nil {
		if lab.Token, err = storedToken(ctx, envelopes); err != nil {
			return err
		}
	}
	if len(c.Targets) != 1 {
		return nil
	}
	// One target, a gateway or a replica, stands for all that it knows of.
	door, err := api.NewDirectClient(c.Targets[0], lab.Token, timeout)
	if err != nil {
		return err
	}
	replicas, err := door.Replicas(ctx)
	lab.URLs = nil
	for _, replica := range replicas {
		lab.URLs = append(lab.URLs, replica.URL)
	}
	return err
}
