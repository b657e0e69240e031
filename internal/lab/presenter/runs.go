package presenter

import (
	"slices"
	"sync"
	"time"

	"hongbao/envelope"
	"hongbao/loadgen"
	"hongbao/web/api"
)

const (
	keptRuns = 6
	// maxSamples bounds a run's chart. Past it, every other sample is dropped.
	maxSamples = 240
)

// A run is one rush, as pages see it.
type run struct {
	Envelope   string          `json:"envelope"`
	Strategy   string          `json:"strategy"`
	WorkMillis int64           `json:"work_ms"`
	Crowd      bool            `json:"crowd"` // it joined an envelope that it did not make
	Running    bool            `json:"running"`
	TotalCents envelope.Cents  `json:"total_cents"`
	PaidCents  envelope.Cents  `json:"paid_cents"` // as its users were told
	Samples    []sample        `json:"samples"`
	Faults     []strike        `json:"faults"`
	Report     *loadgen.Report `json:"report,omitempty"`
	Error      string          `json:"error,omitempty"`

	began    time.Time
	progress loadgen.Progress // the latest
}

type sample struct {
	Seconds         float64 `json:"seconds"`
	ClaimsPerSecond float64 `json:"claims_per_second"`
	P50Millis       float64 `json:"p50_ms"`
	P99Millis       float64 `json:"p99_ms"`
}

// A strike is a fault that hit during a run.
type strike struct {
	Kind    api.FaultKind `json:"kind"`
	Replica string        `json:"replica"`
	Seconds float64       `json:"seconds"`
}

// runs keeps the latest rushes. The board's entry "runs" lists them, newest first.
type runs struct {
	show func(key string, value any)

	mu   sync.Mutex
	list []*run
	stop func() // ends the load of the latest rush
}

func newRuns(show func(key string, value any)) *runs {
	r := &runs{show: show, list: []*run{}, stop: func() {}}
	r.change(func() {})
	return r
}

// change is the only way in which a run that was added may be altered.
func (r *runs) change(alter func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	alter()
	r.show("runs", r.list)
}

// takeOver ends the load of the latest rush, and keeps the way to end the next.
func (r *runs) takeOver(stop func()) {
	r.change(func() {
		r.stop()
		r.stop = stop
	})
}

func (r *runs) add(opened api.Envelope, crowd bool) *run {
	added := &run{
		Envelope: opened.ID, Strategy: opened.Strategy, WorkMillis: opened.WorkMillis, TotalCents: opened.TotalCents,
		Crowd: crowd, Running: true, Samples: []sample{}, Faults: []strike{}, began: time.Now(),
	}
	r.change(func() { r.list = slices.Insert(r.list, 0, added) })
	return added
}

// forgetAllBut returns the envelopes that the forgotten runs made.
func (r *runs) forgetAllBut(newest int) (made []string) {
	r.change(func() {
		newest = min(newest, len(r.list))
		for _, old := range r.list[newest:] {
			if !old.Crowd {
				made = append(made, old.Envelope)
			}
		}
		r.list = r.list[:newest]
	})
	return made
}

func (r *runs) latestEnvelope() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.list) == 0 {
		return ""
	}
	return r.list[0].Envelope
}

func (r *runs) noteFault(report api.FaultReport, struck time.Time) {
	r.change(func() {
		if len(r.list) == 0 || len(r.list[0].Faults) >= maxSamples {
			return
		}
		latest := r.list[0]
		seconds := max(0, struck.Sub(latest.began).Seconds())
		if latest.Running || seconds < latest.progress.Seconds {
			latest.Faults = append(latest.Faults, strike{report.Kind, report.Replica, seconds})
		}
	})
}

func (r *run) note(progress loadgen.Progress) {
	before := r.progress
	r.progress, r.PaidCents = progress, progress.PaidCents
	if progress.Seconds <= before.Seconds || progress.Judging && len(r.Samples) > 0 {
		return // the last stretch can be too short to give a fair rate
	}
	if len(r.Samples) >= maxSamples {
		for i := range maxSamples / 2 {
			r.Samples[i] = r.Samples[2*i]
		}
		r.Samples = r.Samples[:maxSamples/2]
	}
	rate := float64(progress.Winners-before.Winners) / (progress.Seconds - before.Seconds)
	r.Samples = append(r.Samples, sample{progress.Seconds, rate, progress.Latency.P50, progress.Latency.P99})
}
