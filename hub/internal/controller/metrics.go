package controller

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spokewatch/spokewatch/hub/internal/census"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

type metrics struct {
	resyncs, dials      prometheus.Counter
	connections         prometheus.Gauge
	dialsWaiting        prometheus.GaugeFunc
	propagation         prometheus.Histogram
	expiring, contested *census.Flag
	unread              *census.Unread
}

func newMetrics(dials *pace.Turnstile) metrics {
	return metrics{
		unread: census.NewUnread(),
		expiring: census.NewFlag(prometheus.GaugeOpts{
			Name: "spokewatch_credentials_expiring", Help: "Clusters whose credentials are in the last tenth of their life, or past it.",
		}),
		contested: census.NewFlag(prometheus.GaugeOpts{
			Name: "spokewatch_clusters_contested", Help: "Clusters about which another writer disagrees.",
		}),
		dials: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "spokewatch_dials_total", Help: "Attempts to connect to a spoke.",
		}),
		dialsWaiting: prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "spokewatch_dials_waiting", Help: "Spokes in line for the fleet-wide dial rate.",
		}, func() float64 { return float64(dials.Waiting()) }),
		connections: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "spokewatch_connections", Help: "Spokes that are connected and being read.",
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
	return []prometheus.Collector{m.resyncs, m.dials, m.dialsWaiting, m.connections, m.propagation, m.expiring, m.contested, m.unread}
}
