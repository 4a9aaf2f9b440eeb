package server

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"spangraph/internal/store"
)

// metrics have no label that a caller chooses, so they reveal nothing and stay few.
type metrics struct {
	registry      *prometheus.Registry
	requests      *prometheus.CounterVec
	operations    *prometheus.HistogramVec
	errors        *prometheus.CounterVec
	subscriptions prometheus.Gauge
	spans         *prometheus.CounterVec
	backend       prometheus.Counter
	hits, misses  prometheus.Counter
}

func newMetrics(source store.Store) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	if deriver, ok := source.(store.Deriver); ok {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "spangraph_catch_up_spans", Help: "Spans in the spaces that are in use."}, func() float64 {
			_, all := deriver.Progress()
			return float64(all)
		})
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "spangraph_catch_up_held_spans", Help: "Those of them whose rows are held."}, func() float64 {
			held, _ := deriver.Progress()
			return float64(held)
		})
	}
	if completer, ok := source.(store.Completer); ok {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "spangraph_catch_up_incomplete_spans", Help: "Held spans whose details or text are still to be read."}, func() float64 {
			return float64(completer.Incomplete())
		})
	}
	lookups := counter("spangraph_cache_lookups_total", "Lookups in the cache of aggregates.", "result")
	return &metrics{
		backend:  counter("spangraph_backend_requests_total", "Requests to Elasticsearch, or statements in the embedded store.").WithLabelValues(),
		hits:     lookups.WithLabelValues("hit"),
		misses:   lookups.WithLabelValues("miss"),
		registry: registry,
		requests: counter("spangraph_http_requests_total", "HTTP requests that were answered.", "route", "code"),
		errors:   counter("spangraph_graphql_errors_total", "GraphQL responses with an error of this code.", "code"),
		spans:    counter("spangraph_written_spans_total", "Spans that OTLP senders gave to the store.", "outcome"),
		operations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "spangraph_graphql_duration_seconds", Help: "Time taken to run a query or a mutation.",
			Buckets: []float64{.002, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30},
		}, []string{"operation"}),
		subscriptions: factory.NewGauge(prometheus.GaugeOpts{Name: "spangraph_subscriptions", Help: "Open subscriptions."}),
	}
}

func (m *metrics) countWork(tally *store.Tally) {
	m.backend.Add(float64(tally.Requests.Load()))
	m.hits.Add(float64(tally.CacheHits.Load()))
	m.misses.Add(float64(tally.CacheMisses.Load()))
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) measure(route string, next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(prometheus.Labels{"route": route}), next)
}
