package loadgen

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hongbao/envelope"
	"hongbao/lockclient/backoff"
	"hongbao/web/api"
)

const (
	maxTries   = 8                // for one fault, each at the next replica
	maxRevival = 10 * time.Second // for a killed replica to come back
	paceTick   = 2 * time.Millisecond
)

// A Strike is a fault that really happened.
type Strike struct {
	Fault   Fault   `json:"fault"`
	Replica string  `json:"replica,omitempty"`
	Holding bool    `json:"holding,omitempty"` // it held the lock, and had read the fund
	Seconds float64 `json:"seconds"`           // into the run, when it was ordered
	// StallMillis is the longest stall from then until the next fault.
	StallMillis float64 `json:"stall_ms"`
}

// chaos deals the planned faults one after another, and paces the crowd so that the money outlasts them.
type chaos struct {
	*Config
	recorder *recorder
	replicas []*api.Client
	plan     []plannedFault

	passes    chan struct{} // one admits a request; closed when pacing is over
	remaining atomic.Int64  // the planned time of the faults not yet over
	underWay  atomic.Value  // a Fault

	strikes   []Strike
	lastError error
}

func newChaos(ctx context.Context, c *Config, fleet *fleet, recorder *recorder) (*chaos, error) {
	if slices.Contains(c.Chaos, ZKRestart) && c.RestartZooKeeper == nil {
		return nil, envelope.Invalid("chaos", "%s needs a way to restart ZooKeeper; list only the other faults",
			ZKRestart)
	}
	ch := &chaos{Config: c, recorder: recorder, replicas: fleet.clients, passes: make(chan struct{})}
	if slices.ContainsFunc(c.Chaos, func(f Fault) bool { return f != ZKRestart }) {
		if err := ch.findReplicas(ctx, fleet); err != nil {
			return nil, fmt.Errorf("preparing the faults: %w", explainToken(err, c.Token))
		}
	}
	ch.plan = planFaults(c.Seed, c.Chaos, len(ch.replicas))
	for _, planned := range ch.plan {
		ch.remaining.Add(int64(planned.calm + planned.length))
	}
	return ch, nil
}

// findReplicas looks behind a gateway, since a replica harms only itself.
func (c *chaos) findReplicas(ctx context.Context, fleet *fleet) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if fleet.gateway {
		registered, err := fleet.clients[0].Replicas(ctx)
		if err != nil {
			return err
		}
		if len(registered) > 0 {
			c.replicas = nil
		}
		for _, replica := range registered {
			c.replicas = append(c.replicas, &api.Client{URL: replica.URL, Token: c.Token})
		}
	}
	for _, replica := range c.replicas {
		if _, err := replica.Lab(ctx); api.CodeOf(err) == api.NotFound {
			return fmt.Errorf("%s is not in lab mode; start it with --lab, or leave out --chaos", replica.URL)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// start begins the plan, for a crowd of which the first winners users will be paid. A nil chaos does nothing.
func (c *chaos) start(ctx context.Context, winners int64) (stop func()) {
	if c == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { c.pace(ctx, winners) })
	running.Go(func() { defer cancel(); c.play(ctx, winners) })
	return func() { cancel(); running.Wait() }
}

func (c *chaos) admit(ctx context.Context) {
	select {
	case <-c.passes:
	case <-ctx.Done():
	}
}

// pace spreads the winners still to come over the faults still to come, and a second
// more. When a fault overruns, the rate keeps falling, so the money never runs out first.
func (c *chaos) pace(ctx context.Context, winners int64) {
	defer close(c.passes)
	due := float64(c.Batch)
	for last := time.Now(); winners > 0 && sleep(ctx, paceTick); {
		now := time.Now()
		// Time in which nobody took a pass is not made up for.
		passed, toCome := min(now.Sub(last), 10*paceTick), time.Duration(c.remaining.Load())+time.Second
		due += float64(winners) * passed.Seconds() / toCome.Seconds()
		for last = now; due >= float64(c.Batch); due -= float64(c.Batch) {
			select {
			case c.passes <- struct{}{}:
				winners -= int64(c.Batch)
			case <-ctx.Done():
				return
			}
		}
	}
}

func (c *chaos) play(ctx context.Context, winners int64) {
	mayKill := true
	for _, planned := range c.plan {
		// Money must be moving again, or this fault would fall on a service that is down already.
		for before := c.recorder.payouts(); c.recorder.payouts() == before; {
			if !sleep(ctx, 5*paceTick) {
				return
			}
		}
		if sleep(ctx, planned.calm) && (mayKill || planned.kind != Kill) {
			c.blameStall()
			c.underWay.Store(planned.kind)
			victim := c.deal(ctx, planned, winners)
			if planned.kind == Kill && victim != nil {
				mayKill = c.awaitRevival(ctx, victim)
			}
			c.underWay.Store(Fault(""))
		}
		c.remaining.Add(-int64(planned.calm + planned.length))
	}
}

// deal tries a fault until it strikes, and returns the replica that it struck, if any.
func (c *chaos) deal(ctx context.Context, planned plannedFault, winners int64) *api.Client {
	var pauses backoff.Backoff
	for try := 0; try < maxTries && ctx.Err() == nil && c.recorder.winners() < winners; try++ {
		strike := Strike{Fault: planned.kind, Seconds: seconds(c.recorder.now())}
		if planned.kind == ZKRestart {
			// Half a restart would leave no ledger to read.
			if c.lastError = c.RestartZooKeeper(context.WithoutCancel(ctx)); c.lastError == nil {
				c.strikes = append(c.strikes, strike)
			}
			return nil
		}
		planned.holding = planned.holding && try < 2
		victim, request := c.replicas[(planned.victim+try)%len(c.replicas)], planned.request()
		// A fault runs its time whatever we do, so wait for it and leave the replica whole.
		call, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		report, err := victim.Fault(call, request)
		cancel()
		if report.Happened {
			strike.Replica, strike.Holding = report.Replica, request.HoldingMillis > 0
			c.strikes = append(c.strikes, strike)
			return victim
		}
		if err != nil {
			c.lastError = err
			_ = pauses.Wait(ctx) // the loop looks at ctx
		}
	}
	return nil
}

// awaitRevival reports whether something starts killed replicas again. If nothing does, one kill is enough.
func (c *chaos) awaitRevival(ctx context.Context, replica *api.Client) bool {
	_, err := persist(ctx, api.Router{replica}, 0, maxRevival, ready)
	return err == nil
}

// blameStall puts the stalls since it was last called down to the latest strike.
func (c *chaos) blameStall() {
	if stall := millis(c.recorder.takeStall()); len(c.strikes) > 0 {
		latest := &c.strikes[len(c.strikes)-1]
		latest.StallMillis = max(latest.StallMillis, stall)
	}
}

func (c *chaos) current() Fault {
	if c == nil {
		return ""
	}
	fault, _ := c.underWay.Load().(Fault)
	return fault
}

// outcome counts the strikes, and returns an error if a kind that was asked for has none.
func (c *chaos) outcome(interrupted bool) (map[Fault]int, []Strike, error) {
	counts := map[Fault]int{}
	for _, kind := range AllFaults {
		counts[kind] = 0
	}
	if c == nil {
		return counts, nil, nil
	}
	c.blameStall()
	for _, strike := range c.strikes {
		counts[strike.Fault]++
	}
	missed := slices.DeleteFunc(slices.Clone(c.Chaos), func(f Fault) bool { return counts[f] > 0 })
	switch {
	case len(missed) == 0:
		return counts, c.strikes, nil
	case interrupted:
		return counts, c.strikes, fmt.Errorf("the run was stopped before %s had happened", joinFaults(missed))
	case c.lastError != nil:
		return counts, c.strikes, fmt.Errorf("%s never happened; the last error was: %w", joinFaults(missed),
			c.lastError)
	}
	return counts, c.strikes, fmt.Errorf("%s never happened while money moved; "+
		"use more --shares, or a lower --rate or --batch", joinFaults(missed))
}
