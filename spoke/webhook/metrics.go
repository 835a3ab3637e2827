package webhook

import "github.com/prometheus/client_golang/prometheus"

// result is how an admission ended, as metrics name it.
type result string

const (
	resultMutated   result = "mutated"
	resultUnchanged result = "unchanged"
	resultRefused   result = "refused"
	resultInvalid   result = "invalid"
	resultError     result = "error"
)

// metrics carry no namespace or zone label, so their number does not grow with the cluster.
type metrics struct {
	admissions  *prometheus.CounterVec
	duration    prometheus.Histogram
	warnings    prometheus.Counter
	pins        *prometheus.CounterVec
	pinFailures prometheus.Counter
}

func newMetrics() *metrics {
	m := &metrics{
		admissions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spokewatch_webhook_admissions_total",
			Help: "Admission requests, by result.",
		}, []string{"result"}),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "spokewatch_webhook_admission_duration_seconds",
			Help:    "Time taken to decide an admission request.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .05, .25, 1, 5},
		}),
		warnings: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "spokewatch_webhook_warnings_total",
			Help: "Warnings returned with admitted pods.",
		}),
		pins: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spokewatch_webhook_pins_total",
			Help: "Pins that this replica stored, by the rule that chose the zone.",
		}, []string{"basis"}),
		pinFailures: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "spokewatch_webhook_pin_failures_total",
			Help: "Pods admitted without a pin because no zone suits their namespace.",
		}),
	}
	// A series that first appears at 1 shows no increase.
	for _, r := range []result{resultMutated, resultUnchanged, resultRefused, resultInvalid, resultError} {
		m.admissions.WithLabelValues(string(r))
	}
	for _, b := range []basis{basisVolumes, basisPods, basisControlPlane, basisFewestPins} {
		m.pins.WithLabelValues(string(b))
	}
	return m
}

func (m *metrics) collectors() []prometheus.Collector {
	return []prometheus.Collector{m.admissions, m.duration, m.warnings, m.pins, m.pinFailures}
}
