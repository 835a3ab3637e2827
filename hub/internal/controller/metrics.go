package controller

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spokewatch/spokewatch/hub/internal/census"
)

type metrics struct {
	resyncs             prometheus.Counter
	propagation         prometheus.Histogram
	expiring, contested *census.Flag
}

func newMetrics() metrics {
	return metrics{
		expiring: census.NewFlag(prometheus.GaugeOpts{
			Name: "spokewatch_credentials_expiring", Help: "Clusters whose credentials are in the last tenth of their life, or past it.",
		}),
		contested: census.NewFlag(prometheus.GaugeOpts{
			Name: "spokewatch_clusters_contested", Help: "Clusters whose report another writer keeps replacing.",
		}),
		resyncs: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "spokewatch_resyncs_total", Help: "Fresh reads forced by an annotation.",
		}),
		propagation: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "spokewatch_propagation_seconds", Help: "Time from a spoke's change reaching the agent to the hub accepting the patch.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 30, 60, 300},
		}),
	}
}

func (m metrics) collectors() []prometheus.Collector {
	return []prometheus.Collector{m.resyncs, m.propagation, m.expiring, m.contested}
}
