package main

import (
	"context"

	"github.com/rs/zerolog"

	"hongbao/envelope"
	"hongbao/internal/cluster"
	"hongbao/internal/ladder"
	"hongbao/loadgen"
)

// open finds or starts the replicas, and tells config how to reach them.
func (c *loadgenCommand) open(ctx context.Context, log zerolog.Logger, config *loadgen.Config, strategy ladder.Strategy) (_ *place, err error) {
	p := &place{}
	if !c.startsReplicas() && c.Replicas != nil {
		log.Warn().Msg("--replicas is ignored, since --target and --attach use replicas that already run")
	}
	if !c.startsReplicas() && c.startsZooKeeper() {
		return p, nil
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	zk, s, err := c.connect(ctx, p)
	if err != nil {
		return nil, err
	}
	config.Store, config.RestartZooKeeper = zk.Name(), zk.Restart
	if c.Keep && p.temporary {
		log.Warn().Msg("--keep keeps nothing here, since this ZooKeeper ends with the run; give --zk an address, or use --history")
	}
	if c.startsReplicas() {
		log.Info().Msgf("starting %d replicas on %s", c.replicas, zk.Name())
		options := cluster.ReplicaOptions{ZK: zk.Addr(), Token: config.Token, Lab: len(config.Chaos) > 0 || strategy.Name != envelope.Batched}
		if config.Targets, err = c.startReplicas(ctx, p, options, strategy.Needs); err != nil {
			return nil, err
		}
	}
	if c.Attach {
		config.Discover = func(ctx context.Context) ([]string, error) { return c.registered(ctx, s) }
	}
	config.FindToken = func(ctx context.Context) (string, error) { return storedToken(ctx, s) }
	return p, nil
}
