package web

import (
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hongbao/envelope"
	"hongbao/envelope/teller"
	"hongbao/lockclient"
)

// Metrics are one replica's counters, served at /metrics.
type Metrics struct {
	registry  *prometheus.Registry
	outcomes  map[envelope.Outcome]prometheus.Counter
	paidCents prometheus.Counter
	latency   prometheus.Histogram
	problems  *prometheus.CounterVec
	turns     *prometheus.CounterVec
	turnSize  prometheus.Histogram
}

// NewMetrics returns metrics that start from zero.
func NewMetrics() *Metrics {
	counters := func(name, help, label string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return prometheus.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	claims := counters("hongbao_claims_total", "Claims answered, by outcome.", "outcome")
	m := &Metrics{
		registry: prometheus.NewRegistry(),
		outcomes: map[envelope.Outcome]prometheus.Counter{},
		paidCents: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "hongbao_won_cents_total", Help: "Cents in claims answered as won.",
		}),
		latency: histogram("hongbao_claim_seconds", "Time to answer a claim or a batch.",
			prometheus.ExponentialBuckets(0.0005, 2, 16)),
		problems: counters("hongbao_problems_total", "Error replies, by code.", "code"),
		turns:    counters("hongbao_turns_total", "Lock turns, by how they ended.", "result"),
		turnSize: histogram("hongbao_turn_claims", "Claims paid by one lock turn.",
			prometheus.ExponentialBuckets(1, 4, 9)),
	}
	for _, outcome := range []envelope.Outcome{envelope.Won, envelope.Repeat, envelope.Empty, envelope.TooLate} {
		m.outcomes[outcome] = claims.WithLabelValues(string(outcome))
	}
	m.registry.MustRegister(claims, m.paidCents, m.latency, m.problems, m.turns, m.turnSize,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Observe counts turns. It suits [teller.Options.Observe].
func (m *Metrics) Observe(event teller.Event) {
	if event.Step != teller.Ended {
		return
	}
	result, err := "failed", event.Err
	switch {
	case err == nil:
		result = "ok"
		m.turnSize.Observe(float64(event.Paid))
	case errors.Is(err, lockclient.ErrLost):
		result = "lost"
	case errors.Is(err, lockclient.ErrUnknown):
		result = "unknown"
	case errors.Is(err, lockclient.ErrBadVersion), errors.Is(err, lockclient.ErrLocked):
		result = "stale"
	}
	m.turns.WithLabelValues(result).Inc()
}

// Watch adds the gauges of a teller.
func (m *Metrics) Watch(t *teller.Teller) {
	gauge := func(name, help string, read func() float64) {
		m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read))
	}
	gauge("hongbao_claims_waiting", "Claims that wait for an answer.", func() float64 { return float64(t.Waiting()) })
	gauge("hongbao_envelopes_in_memory", "Envelopes that this replica has indexed.",
		func() float64 { return float64(t.Envelopes()) })
}

func (m *Metrics) answered(results []envelope.Result, took time.Duration) {
	var won, cents int64
	for i := range results {
		if results[i].Outcome == envelope.Won {
			won, cents = won+1, cents+int64(results[i].Cents)
		} else {
			m.outcomes[results[i].Outcome].Inc()
		}
	}
	m.outcomes[envelope.Won].Add(float64(won))
	m.paidCents.Add(float64(cents))
	m.latency.Observe(took.Seconds())
}

func (m *Metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}
