package watchdog

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	stale  *prometheus.GaugeVec
	writes *prometheus.CounterVec
}

func newMetrics() metrics {
	m := metrics{
		stale: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "spokewatch_watchdog_stale", Help: "Objects whose state was stale when they were last listed, whoever set it.",
		}, []string{"kind"}),
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spokewatch_watchdog_writes_total", Help: "Attempts to mark an object stale.",
		}, []string{"kind", "result"}),
	}
	for k := range resources {
		m.writes.WithLabelValues(string(k), "ok")
		m.writes.WithLabelValues(string(k), "error")
	}
	return m
}

func (w *watchdog) registerMetrics(registry prometheus.Registerer) error {
	overdue := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "spokewatch_watchdog_overdue", Help: "Objects that should be stale by now, and are not yet marked.",
	}, func() float64 { return float64(w.ledger.overdue()) })
	failing := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "spokewatch_watchdog_reads_failing", Help: "1 if the last try to list the Leases or the clusters failed, else 0.",
	}, func() float64 {
		if w.leasesFailing.Load() || w.sweepFailing.Load() {
			return 1
		}
		return 0
	})
	return errors.Join(registry.Register(w.metrics.stale), registry.Register(w.metrics.writes), registry.Register(overdue), registry.Register(failing))
}
