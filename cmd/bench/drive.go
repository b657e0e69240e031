package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"hongbao/envelope"
	"hongbao/loadgen"
	"hongbao/loadgen/check"
	"hongbao/web/api"
)

// run measures the entrant once, on envelopes of its own, and audits them.
func (e *entrant) run(ctx context.Context, l load, duration time.Duration) (s sample, err error) {
	if e.who == ownLoadgen {
		return e.runLoadgen(ctx, l, duration)
	}
	ids, shares := make([]string, 1), int64(envelope.MaxShares)
	if l.pattern == classroom {
		ids, shares = make([]string, classrooms), classroomShares
	}
	for i := range ids {
		if ids[i], err = e.open(ctx, shares); err != nil {
			return s, err
		}
	}
	switch l.pattern {
	case rush:
		s, err = runWrk(ctx, e.rig.dir, l, e.urls, ids[0], duration)
	case classroom:
		s, err = e.claimAll(ctx, ids, classrooms*classroomShares, l.connections, 0)
	case trickle:
		s, err = e.claimAll(ctx, ids, int(duration.Seconds()), 1, time.Second)
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", e.who, err)
	}
	return s, e.audit(ctx, s, ids...)
}

// claimAll sends a fixed number of claims, which wrk can't, taking the envelopes
// and the replicas in rotation.
func (e *entrant) claimAll(
	ctx context.Context, ids []string, claims, connections int, pause time.Duration,
) (sample, error) {
	var next atomic.Int64
	latencies, started := make([]time.Duration, claims), time.Now()
	group, ctx := errgroup.WithContext(ctx)
	for range connections {
		group.Go(func() error {
			for n := int(next.Add(1)) - 1; n < claims; n = int(next.Add(1)) - 1 {
				time.Sleep(pause)
				sent := time.Now()
				result, err := e.claims[n%len(e.claims)].Claim(ctx, ids[n%len(ids)],
					api.ClaimRequest{User: "u" + strconv.Itoa(n)})
				if err != nil || result.Outcome != envelope.Won {
					return fmt.Errorf("claim %d came out as %q: %w", n, result.Outcome, err)
				}
				latencies[n] = time.Since(sent)
			}
			return nil
		})
	}
	err := group.Wait()
	took := time.Since(started)
	slices.Sort(latencies)
	return sample{claims: int64(claims), took: took, p50: latencies[claims/2], p99: latencies[claims*99/100]}, err
}

// runLoadgen drives the product with its own load generator, which also judges the run.
func (e *entrant) runLoadgen(ctx context.Context, l load, duration time.Duration) (sample, error) {
	stop := make(chan struct{})
	report, err := loadgen.Run(ctx, loadgen.Config{
		Targets: e.urls, Token: token, Terms: termsFor(envelope.MaxShares), Users: envelope.MaxShares,
		Concurrency: l.connections, Stop: stop,
		OnEnvelope: func(api.Envelope) { time.AfterFunc(duration, func() { close(stop) }) },
	})
	if err != nil {
		return sample{}, err
	}
	if report.Verdict != check.Pass {
		return sample{}, fmt.Errorf("loadgen's verdict is %s: %s%v", report.Verdict, report.Reason, report.Failures())
	}
	of := func(amount float64, unit time.Duration) time.Duration { return time.Duration(amount * float64(unit)) }
	return sample{
		claims: report.Winners, took: of(report.Seconds, time.Second),
		p50: of(report.Latency.P50, time.Millisecond), p99: of(report.Latency.P99, time.Millisecond),
	}, nil
}
