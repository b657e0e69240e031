package gateway

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hongbao/web/api"
)

// metrics are the gateway's own counters, served at /metrics.
type metrics struct {
	http.Handler
	tries *prometheus.CounterVec
}

func newMetrics(g *Gateway) *metrics {
	gauge := func(name, help string, read func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			return float64(read())
		})
	}
	tries := prometheus.NewCounterVec(
		prometheus.CounterOpts{
			Name: "hongbao_gateway_tries_total", Help: "Calls sent to a replica, by how they ended.",
		},
		[]string{"result"})
	registry := prometheus.NewRegistry()
	registry.MustRegister(tries,
		gauge("hongbao_gateway_replicas", "Replicas that are registered.", func() int { return len(g.Replicas()) }),
		gauge("hongbao_gateway_phones", "Guests who have the page open.", func() int {
			return g.audience.count().Phones
		}),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &metrics{promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), tries}
}

func (m *metrics) countTry(err error) {
	result := "unknown"
	switch {
	case err == nil:
		result = "answered"
	case api.NeverSent(err):
		result = "unreachable"
	case api.CodeOf(err) == api.Busy:
		result = "busy"
	}
	m.tries.WithLabelValues(result).Inc()
}
