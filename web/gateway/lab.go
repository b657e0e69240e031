package gateway

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"hongbao/internal/lab/lesson"
	"hongbao/web/api"
)

const (
	labInterval   = 200 * time.Millisecond
	setupInterval = 100 * time.Millisecond
	setupMaxAge   = 5 * time.Second
	// probeTimeout is how long a replica may be silent before the Lab shows it as frozen.
	probeTimeout = 800 * time.Millisecond
	// remembered is how long the Lab still shows a replica whose registration has ended.
	remembered = 20 * time.Second
)

// setup is the board's entry "setup": what the presenter's views offer.
type setup struct {
	Addresses  []address       `json:"addresses"`
	Strategies []api.Strategy  `json:"strategies"` // none unless the replicas are in lab mode
	Lessons    []lesson.Lesson `json:"lessons"`
}

func (g *Gateway) watchSetup(addresses []address) {
	var readAt time.Time
	g.every(setupInterval, func(ctx context.Context, present attendance) {
		if present.operators == 0 || time.Since(readAt) < setupMaxAge {
			return
		}
		status, err := g.any().Lab(ctx)
		if err == nil || api.CodeOf(err) == api.NotFound {
			readAt = time.Now()
			g.board.showOperator("setup", setup{addresses, append([]api.Strategy{}, status.Strategies...), lesson.Catalogue()})
		}
	})
}

// bench is the board's entry "bench": the envelope that the Lab looks into.
type bench struct {
	Envelope api.Envelope    `json:"envelope"`
	Queue    []api.Contender `json:"queue"`
	Nodes    *api.Node       `json:"nodes"` // nil outside lab mode
}

// subject is the id of the latest rush's envelope or the Stage's, whichever is newer.
// Ids sort by time.
func (g *Gateway) subject() string {
	return max(g.runs.latestEnvelope(), *cmp.Or(g.onStage.Load(), new("")))
}

func (g *Gateway) watchBench() {
	g.every(labInterval, func(ctx context.Context, present attendance) {
		id := g.subject()
		if present.labs == 0 || id == "" {
			return
		}
		found, err := g.any().Envelope(ctx, id)
		if err != nil {
			return
		}
		entry := bench{Envelope: found}
		if nodes, err := g.any().Nodes(ctx, id); err == nil {
			entry.Nodes = &nodes
		}
		if entry.Queue, err = g.any().Queue(ctx, id); err == nil {
			g.board.showOperator("bench", entry)
		}
	})
}

const ready = "ready"

// A replicaState is one row of the board's entry "replicas".
type replicaState struct {
	Name  string `json:"name"`
	State string `json:"state"` // ready, cut, frozen or crashed
}

func (g *Gateway) watchReplicas() {
	type sighting struct {
		api.Replica
		at time.Time
	}
	seen := map[string]sighting{}
	g.every(labInterval, func(ctx context.Context, present attendance) {
		if present.labs == 0 {
			return
		}
		for _, replica := range g.Replicas() {
			seen[replica.Name] = sighting{replica, time.Now()}
		}
		maps.DeleteFunc(seen, func(_ string, s sighting) bool { return time.Since(s.at) > remembered })
		var replicas []api.Replica
		for _, sighted := range seen {
			replicas = append(replicas, sighted.Replica)
		}
		slices.SortFunc(replicas, func(a, b api.Replica) int { // r2 before r10
			return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
		})
		g.board.showOperator("replicas", g.probeAll(ctx, replicas))
	})
}

func (g *Gateway) probeAll(ctx context.Context, replicas []api.Replica) []replicaState {
	states := make([]replicaState, len(replicas))
	var probes sync.WaitGroup
	for i, replica := range replicas {
		probes.Go(func() { states[i] = replicaState{replica.Name, g.probe(ctx, replica)} })
	}
	probes.Wait()
	return states
}

// probe tells a replica's state from how it answers.
func (g *Gateway) probe(ctx context.Context, replica api.Replica) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch _, err := g.client(replica).Ready(ctx); {
	case err == nil:
		return ready
	case api.CodeOf(err) != "":
		return "cut"
	case errors.Is(err, context.DeadlineExceeded):
		return "frozen"
	}
	return "crashed"
}
