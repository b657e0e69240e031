package presenter

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"hongbao/web/api"
	"hongbao/web/gateway"
	"hongbao/web/httpserve"
)

// A fault for the holder waits a moment at one replica after another, each time at the likeliest.
const (
	ambushMillis = 500
	maxAmbushes  = 10
)

// fault harms the named replica, or with no name the holder of the Lab's lock, and
// answers when the fault is over.
func (p *Presenter) fault(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Kind    api.FaultKind `json:"kind"`
		Millis  int64         `json:"ms"`
		Replica string        `json:"replica"`
	}
	if !decode(w, r, &request) {
		return
	}
	fault := api.Fault{Kind: request.Kind, Millis: request.Millis}
	var report api.FaultReport
	var err error
	if request.Replica == "" {
		report, err = p.harmHolder(r.Context(), fault)
	} else {
		report, err = p.harm(r.Context(), request.Replica, fault)
	}
	if err != nil {
		httpserve.WriteProblem(w, gateway.ProblemOf(err))
		return
	}
	if report.Happened {
		p.runs.noteFault(report, time.Now().Add(-time.Duration(request.Millis)*time.Millisecond))
	}
	httpserve.WriteJSON(w, http.StatusOK, report)
}

func (p *Presenter) harm(ctx context.Context, name string, fault api.Fault) (api.FaultReport, error) {
	for _, replica := range p.Replicas() {
		if replica.Name == name {
			return p.Client(replica.URL).Fault(ctx, fault)
		}
	}
	return api.FaultReport{}, api.NewProblem(api.NotFound, "replica: %.40q is not registered; wait for it to come back",
		name)
}

func (p *Presenter) harmHolder(ctx context.Context, fault api.Fault) (report api.FaultReport, err error) {
	fault.HoldingMillis = ambushMillis
	report.Kind = fault.Kind
	for tries := 0; tries < maxAmbushes && !report.Happened && err == nil; tries++ {
		if name := p.nextHolder(ctx); name != "" {
			report, err = p.harm(ctx, name, fault)
		} else if err = ctx.Err(); err == nil {
			time.Sleep(ambushMillis * time.Millisecond) // a rush may be about to pay its first claim
		}
	}
	return report, err
}

// nextHolder names the replica that will soonest hold the lock. In a queue that is the
// second, since the first has read the fund already. A lock with no queue mostly goes
// back to whoever has just let go of it.
func (p *Presenter) nextHolder(ctx context.Context) string {
	id := p.subject()
	if queue, _ := p.Any().Queue(ctx, id); len(queue) > 0 {
		return queue[min(1, len(queue)-1)].Owner
	}
	found, _ := p.Any().Envelope(ctx, id)
	if last, _ := p.Any().Claims(ctx, id, strconv.FormatInt(max(0, found.Claimed-1), 10), 1); len(last.Claims) > 0 {
		return last.Claims[0].Replica
	}
	return ""
}
