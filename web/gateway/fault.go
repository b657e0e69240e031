package gateway

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"hongbao/web/api"
	"hongbao/web/httpserve"
)

// ambushMillis is how long a fault for the holder waits for its replica to hold the lock.
const ambushMillis = 5000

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

// nextHolder names the replica that will soonest hold the lock. In a queue that is the
// second, since the first has read the fund already. A lock with no queue mostly goes
// back to whoever has just let go of it.
func (g *Gateway) nextHolder(ctx context.Context) string {
	id := g.subject()
	if queue, _ := g.any.Queue(ctx, id); len(queue) > 0 {
		return queue[min(1, len(queue)-1)].Owner
	}
	found, _ := g.any.Envelope(ctx, id)
	if last, _ := g.any.Claims(ctx, id, strconv.FormatInt(max(0, found.Claimed-1), 10), 1); len(last.Claims) > 0 {
		return last.Claims[0].Replica
	}
	return ""
}
