package main

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
)

// newObserver returns the function that turns a model's events into Prometheus's metrics.
func newObserver(registry prometheus.Registerer) func(model.Event) {
	with := promauto.With(registry)
	histogram := func(name, help string, least float64, buckets int, label string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(least, 2, buckets)}, []string{label})
	}
	var (
		waiting  = with.NewGauge(prometheus.GaugeOpts{Name: "model_waiting_calls", Help: "The length of the queue."})
		waits    = histogram("model_wait_seconds", "The time of a call in the queue.", 1e-4, 18, "entry")
		runs     = histogram("model_run_seconds", "The time of one run.", 1e-4, 18, "entry")
		batches  = histogram("model_batch_calls", "The calls that shared a run.", 1, 4, "entry")
		handlers = histogram("model_handler_seconds", "The time of one call of a handler.", 1e-6, 18, "handler")
		calls    = with.NewCounterVec(prometheus.CounterOpts{Name: "model_calls_total", Help: "Calls by their outcome."}, []string{"entry", "code"})
	)
	return func(e model.Event) {
		switch e.Kind {
		case model.WaitBegan:
			waiting.Inc()
		case model.WaitEnded:
			waiting.Dec()
			waits.WithLabelValues(e.Entry).Observe(e.Duration.Seconds())
		case model.RunEnded:
			runs.WithLabelValues(e.Entry).Observe(e.Duration.Seconds())
			batches.WithLabelValues(e.Entry).Observe(float64(e.Calls))
		case model.HandlerEnded:
			handlers.WithLabelValues(e.Handler).Observe(e.Duration.Seconds())
		case model.CallEnded:
			calls.WithLabelValues(e.Entry, fmt.Sprint(pjrt.CodeOf(e.Err))).Inc()
		}
	}
}
