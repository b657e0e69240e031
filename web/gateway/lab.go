package gateway

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"hongbao/internal/lesson"
	"hongbao/web/api"
	"hongbao/web/httpserve"
)

const (
	labInterval   = 200 * time.Millisecond
	setupInterval = 100 * time.Millisecond
	setupMaxAge   = 5 * time.Second
	// probeTimeout is how long a replica may be silent before the Lab shows it as frozen.
	probeTimeout = 800 * time.Millisecond
	// remembered is how long the Lab still shows a replica whose registration has ended.
	remembered = 20 * time.Second
	// ambushMillis is how long a fault for the holder waits for its replica to hold the lock.
	ambushMillis = 5000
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
		status, err := g.any.Lab(ctx)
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
		found, err := g.any.Envelope(ctx, id)
		if err != nil {
			return
		}
		entry := bench{Envelope: found}
		if nodes, err := g.any.Nodes(ctx, id); err == nil {
			entry.Nodes = &nodes
		}
		if entry.Queue, err = g.any.Queue(ctx, id); err == nil {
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
		for _, name := range slices.Sorted(maps.Keys(seen)) {
			replicas = append(replicas, seen[name].Replica)
		}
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

// fault harms the named replica, or with no name the holder of the Lab's lock, and
// answers when the fault is over.
func (g *Gateway) fault(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Kind    api.FaultKind `json:"kind"`
		Millis  int64         `json:"ms"`
		Replica string        `json:"replica"`
	}
	if !decode(w, r, &request) {
		return
	}
	fault, replicas := api.Fault{Kind: request.Kind, Millis: request.Millis}, g.Replicas()
	if request.Replica == "" && len(replicas) > 0 {
		request.Replica, fault.HoldingMillis = cmp.Or(g.nextHolder(r.Context()), replicas[0].Name), ambushMillis
	}
	i := slices.IndexFunc(replicas, func(replica api.Replica) bool { return replica.Name == request.Replica })
	if i < 0 {
		httpserve.WriteProblem(w, api.NewProblem(api.NotFound, "replica: %.40q is not registered; wait for it to come back", request.Replica))
		return
	}
	report, err := g.client(replicas[i]).Fault(r.Context(), fault)
	if err != nil {
		httpserve.WriteProblem(w, problemOf(err))
		return
	}
	if report.Happened {
		g.runs.noteFault(report, time.Now().Add(-time.Duration(request.Millis)*time.Millisecond))
	}
	httpserve.WriteJSON(w, http.StatusOK, report)
}

// nextHolder names the replica that will soonest hold the lock. The one that holds it
// now would have let go by the time that a fault reached it.
func (g *Gateway) nextHolder(ctx context.Context) string {
	queue, _ := g.any.Queue(ctx, g.subject())
	if len(queue) == 0 {
		return ""
	}
	return queue[min(1, len(queue)-1)].Owner
}
