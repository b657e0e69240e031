package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

type ratesCommand struct {
	Loads      []string      `default:"${loads}" enum:"${loads}" help:"The loads to run, of ${loads}."`
	Contenders []contender   `default:"${contenders}" enum:"${contenders}" help:"Whom to measure, of ${contenders}."`
	Rounds     int           `default:"3" help:"Runs of each contender, after one to warm up."`
	Duration   time.Duration `default:"3s" help:"The length of one run, in whole seconds."`
	Members    int           `default:"1" enum:"1,3" help:"The size of the ZooKeeper ensemble."`
	Plot       string        `placeholder:"FILE.svg" help:"In place of the loads, plot throughput against connections."`
	Profile    string        `placeholder:"DIR" type:"existingdir" help:"Write the replicas' CPU profiles there."`
}

func (c *ratesCommand) Validate() error {
	if c.Rounds < 1 || c.Duration < time.Second || c.Duration > time.Minute || c.Duration%time.Second != 0 {
		return errors.New("--rounds must be at least 1, and --duration whole seconds from 1s to 1m")
	}
	return nil
}

func (c *ratesCommand) Run(ctx context.Context) error {
	var r rig
	defer r.stop()
	if err := r.start(ctx, c.Members, true); err != nil {
		return err
	}
	if err := r.warmZooKeeper(ctx); err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(loads), func(l load) bool { return !slices.Contains(c.Loads, l.name) })
	if c.Plot != "" {
		chosen = sweep()
	}
	var tables []table
	for _, l := range chosen {
		t, err := c.measure(ctx, &r, l.only(c.Contenders))
		if err != nil {
			return fmt.Errorf("%s: %w", l.about, err)
		}
		t.print(os.Stdout)
		tables = append(tables, t)
	}
	if c.Plot != "" {
		return os.WriteFile(c.Plot, plot(tables), 0o644)
	}
	return nil
}

// measure runs the contenders in turn, round after round, so that a change in the
// machine's mood falls on all of them.
func (c *ratesCommand) measure(ctx context.Context, r *rig, l load) (table, error) {
	t := table{load: l, samples: map[contender][]sample{}}
	if err := writeBodies(r.dir, l, c.Duration); err != nil {
		return t, err
	}
	var entrants []*entrant
	var productArgs []string
	if c.Profile != "" {
		productArgs = []string{"--cpu-profile", c.Profile}
	}
	for _, who := range l.contenders {
		if who == ownLoadgen || who == viaGateway {
			if len(entrants) == 0 || entrants[0].who != product {
				return t, fmt.Errorf("%s runs against the replicas of %s; add that to --contenders", who, product)
			}
			same := *entrants[0]
			if same.who = who; who == viaGateway {
				url, stop, err := r.startGateway(ctx)
				if err != nil {
					return t, err
				}
				defer stop()
				same.urls = slices.Repeat([]string{url}, l.replicas) // wrk keeps its threads
			}
			entrants = append(entrants, &same)
			continue
		}
		e, err := r.enter(ctx, who, l.replicas, productArgs...)
		if err != nil {
			return t, err
		}
		defer e.fleet.Stop()
		entrants = append(entrants, e)
	}
	for round := range 1 + c.Rounds {
		for _, e := range entrants {
			duration := c.Duration
			if round == 0 {
				duration = time.Second
			}
			s, err := e.run(ctx, l, duration)
			if err != nil {
				return t, err
			}
			if round > 0 {
				t.samples[e.who] = append(t.samples[e.who], s)
			}
		}
		slices.Reverse(entrants)
	}
	return t, nil
}
