package controller

import "github.com/prometheus/client_golang/prometheus"

type metrics struct {
	resyncs     prometheus.Counter
	propagation prometheus.Histogram
}

func newMetrics() metrics {
	return metrics{
		resyncs: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "spokewatch_resyncs_total", Help: "Fresh reads forced by an annotation.",
		}),
		propagation: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "spokewatch_propagation_seconds", Help: "Time from a spoke's change reaching the agent to the hub accepting the patch.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 30, 60, 300},
		}),
	}
}
