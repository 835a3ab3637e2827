package controller

import (
	"cmp"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// Spokes choose the blockers' names, so only the commonest get a series of their own.
const maxBlockerSeries = 20

type metrics struct {
	writes, throttled *prometheus.CounterVec
	resyncs           prometheus.Counter
	propagation       prometheus.Histogram
}

func newMetrics() *metrics {
	m := &metrics{
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spokewatch_writes_total", Help: "Patches sent to the hub.",
		}, []string{"kind", "result"}),
		throttled: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spokewatch_writes_throttled_total", Help: "Times that a patch had to wait for the cluster's or the fleet's write limit.",
		}, []string{"limit"}),
		resyncs: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "spokewatch_resyncs_total", Help: "Fresh reads forced by an annotation.",
		}),
		propagation: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "spokewatch_propagation_seconds", Help: "Time from a spoke's change reaching the agent to the hub accepting the patch.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 30, 60, 300},
		}),
	}
	// A series that starts at zero shows its first increase.
	for _, kind := range []string{clusterDeploymentKind.Kind, managedClusterKind.Kind} {
		for _, result := range []string{"ok", "conflict", "rejected", "error"} {
			m.writes.WithLabelValues(kind, result)
		}
	}
	m.throttled.WithLabelValues("cluster")
	m.throttled.WithLabelValues("fleet")
	return m
}

func (r *reconciler) collectors() []prometheus.Collector {
	return []prometheus.Collector{
		r.metrics.writes, r.metrics.throttled, r.metrics.resyncs, r.metrics.propagation,
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "spokewatch_writes_waiting", Help: "Patches in line for the fleet's write limit.",
		}, func() float64 { return float64(r.writer.turnstile.Waiting()) }),
		(*census)(r),
	}
}

// summary is what the fleet gauges need of a cluster.
type summary struct {
	state, version, blocker, zoneState, pin, strategy, safeToScale string
	writeFailing                                                   bool
}

func (r *reconciler) summarize(c *cluster, labels map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.summary = summary{
		state: labels[wellknown.LabelState], version: labels[wellknown.LabelVersion], blocker: labels[wellknown.LabelUpgradeBlocker],
		zoneState: labels[wellknown.LabelZoneState], pin: labels[wellknown.LabelPinnedZone],
		strategy: labels[wellknown.LabelEtcdScalingStrategy], safeToScale: labels[wellknown.LabelEtcdSafeToScale],
		writeFailing: c.writes.failures+c.mirrorWrites.failures > 0,
	}
}

// census counts the clusters at each scrape, so a deleted cluster leaves no series behind.
type census reconciler

var (
	byState     = prometheus.NewDesc("spokewatch_clusters", "Clusters by state.", []string{"state"}, nil)
	byBlocker   = prometheus.NewDesc("spokewatch_clusters_by_upgrade_blocker", "Clusters whose next minor upgrade is blocked, by reason.", []string{"blocker"}, nil)
	byZoneState = prometheus.NewDesc("spokewatch_clusters_by_zone_state", "Clusters by the state of their zone pin.", []string{"zone_state"}, nil)
	byStrategy  = prometheus.NewDesc("spokewatch_clusters_by_etcd_strategy", "Clusters by recommended etcd scaling strategy.", []string{"strategy"}, nil)
	bySafety    = prometheus.NewDesc("spokewatch_clusters_by_etcd_safety", "Clusters by whether etcd is safe to scale.", []string{"safe_to_scale"}, nil)
	failing     = prometheus.NewDesc("spokewatch_clusters_write_failing", "Clusters whose labels are out of date because the last patch failed.", nil, nil)
	clusterInfo = prometheus.NewDesc("spokewatch_cluster_info", "One series for each cluster, with its main labels.",
		[]string{"cluster_namespace", "cluster_name", "state", "version", "blocker", "zone_state", "pinned_zone", "strategy", "safe_to_scale"}, nil)
)

func (*census) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{byState, byBlocker, byZoneState, byStrategy, bySafety, failing, clusterInfo} {
		out <- desc
	}
}

func (c *census) Collect(out chan<- prometheus.Metric) {
	states := zeroes(report.States()...)
	zoneStates := zeroes(zone.Pinned, zone.Drifted, zone.MultiZone, zone.Pending, zone.Unzoned, zone.Hosted, zone.Disabled)
	strategies := zeroes(etcd.HA, etcd.DelayedHA, etcd.TwoNode, etcd.DelayedTwoNode, etcd.Unsafe, etcd.BootstrapInPlace)
	safety := zeroes(etcd.Safe, etcd.NotSafe, etcd.SafetyUnknown)
	blockers, writeFailing := map[string]int{}, 0
	var perCluster [][]string

	c.mu.Lock()
	for name, cluster := range c.clusters {
		s := cluster.summary
		states.add(s.state)
		zoneStates.add(s.zoneState)
		strategies.add(s.strategy)
		safety.add(s.safeToScale)
		if s.blocker != "" {
			blockers[s.blocker]++
		}
		if s.writeFailing {
			writeFailing++
		}
		if c.options.PerClusterMetrics && s.state != "" {
			perCluster = append(perCluster, []string{name.Namespace, name.Name, s.state, s.version, s.blocker, s.zoneState, s.pin, s.strategy, s.safeToScale})
		}
	}
	c.mu.Unlock()

	for desc, counts := range map[*prometheus.Desc]tally{
		byState: states, byZoneState: zoneStates, byStrategy: strategies, bySafety: safety, byBlocker: commonest(blockers),
	} {
		for value, count := range counts {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(count), value)
		}
	}
	out <- prometheus.MustNewConstMetric(failing, prometheus.GaugeValue, float64(writeFailing))
	for _, values := range perCluster {
		out <- prometheus.MustNewConstMetric(clusterInfo, prometheus.GaugeValue, 1, values...)
	}
}

// tally counts a fixed set of values.
type tally map[string]int

func zeroes[T ~string](values ...T) tally {
	counts := tally{}
	for _, value := range values {
		counts[string(value)] = 0
	}
	return counts
}

func (t tally) add(value string) {
	if _, known := t[value]; known {
		t[value]++
	}
}

func commonest(counts map[string]int) tally {
	// No label value has parentheses, so this name is no blocker's.
	const other = "(other)"
	top := tally{other: 0}
	ranked := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for rank, name := range ranked {
		if rank < maxBlockerSeries {
			top[name] = counts[name]
		} else {
			top[other] += counts[name]
		}
	}
	return top
}
