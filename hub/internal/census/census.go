// Package census has the gauges that count the fleet's clusters by their labels.
package census

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// Spokes choose the names of blockers, zones and versions, so only the commonest get a series of their own.
const maxNamedSeries = 20

// Census counts the clusters at each scrape, so a deleted cluster leaves no series behind.
type Census struct {
	perCluster bool

	mu       sync.Mutex
	clusters map[types.NamespacedName]summary
	// downZones has only the clusters that see a zone down.
	downZones map[types.NamespacedName][]string
}

// New returns an empty Census. With perCluster it has a series for each cluster too.
func New(perCluster bool) *Census {
	return &Census{perCluster: perCluster, clusters: map[types.NamespacedName]summary{}, downZones: map[types.NamespacedName][]string{}}
}

// summary is what the gauges need of a cluster.
type summary struct {
	state, version, blocker, zoneState, pin, strategy, safeToScale string
	writeFailing                                                   bool
	readiness                                                      readinessSummary
}

// Set records the labels that a cluster should have, and whether writing them fails.
func (c *Census) Set(name types.NamespacedName, labels map[string]string, writeFailing bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clusters[name] = summary{
		state: labels[wellknown.LabelState], version: labels[wellknown.LabelVersion], blocker: labels[wellknown.LabelUpgradeBlocker],
		zoneState: labels[wellknown.LabelZoneState], pin: labels[wellknown.LabelPinnedZone],
		strategy: labels[wellknown.LabelEtcdScalingStrategy], safeToScale: labels[wellknown.LabelEtcdSafeToScale],
		writeFailing: writeFailing, readiness: summarizeReadiness(labels),
	}
}

// Remove forgets a cluster.
func (c *Census) Remove(name types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.clusters, name)
	delete(c.downZones, name)
}

var (
	byState     = prometheus.NewDesc("spokewatch_clusters", "Clusters by state.", []string{"state"}, nil)
	byBlocker   = prometheus.NewDesc("spokewatch_clusters_by_upgrade_blocker", "Clusters whose next minor upgrade is blocked, by reason.", []string{"blocker"}, nil)
	byZoneState = prometheus.NewDesc("spokewatch_clusters_by_zone_state", "Clusters by the state of their zone pin.", []string{"zone_state"}, nil)
	byStrategy  = prometheus.NewDesc("spokewatch_clusters_by_etcd_strategy", "Clusters by recommended etcd scaling strategy.", []string{"strategy"}, nil)
	bySafety    = prometheus.NewDesc("spokewatch_clusters_by_etcd_safety", "Clusters by whether etcd is safe to scale.", []string{"safe_to_scale"}, nil)
	failing     = prometheus.NewDesc("spokewatch_clusters_write_failing", "Clusters whose labels are out of date because the last patch failed.", nil, nil)
	clusterInfo = prometheus.NewDesc("spokewatch_cluster_info", "One series for each cluster, with its main labels.",
		[]string{
			"cluster_namespace", "cluster_name", "state", "version", "blocker", "zone_state", "pinned_zone", "strategy", "safe_to_scale",
			"upgrade_ready", "patch_ready", "replace_ready",
		}, nil)
)

// Describe implements prometheus.Collector.
func (*Census) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{byState, byBlocker, byZoneState, byStrategy, bySafety, byDownZone, failing, clusterInfo, byVerdict, byCause, byUpdateState, byMinor} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Census) Collect(out chan<- prometheus.Metric) {
	states := zeroes(report.States()...)
	zoneStates := zeroes(zone.Pinned, zone.Drifted, zone.MultiZone, zone.Pending, zone.Unzoned, zone.Hosted, zone.Disabled)
	strategies := zeroes(etcd.HA, etcd.DelayedHA, etcd.TwoNode, etcd.DelayedTwoNode, etcd.Unsafe, etcd.BootstrapInPlace)
	safety := zeroes(etcd.Safe, etcd.NotSafe, etcd.SafetyUnknown)
	blockers, writeFailing := map[string]int{}, 0
	var perCluster [][]string
	ready := newReadinessCounts()

	c.mu.Lock()
	for name, s := range c.clusters {
		states.add(s.state)
		ready.add(s.readiness)
		zoneStates.add(s.zoneState)
		strategies.add(s.strategy)
		safety.add(s.safeToScale)
		if s.blocker != "" {
			blockers[s.blocker]++
		}
		if s.writeFailing {
			writeFailing++
		}
		if c.perCluster && s.state != "" {
			values := []string{name.Namespace, name.Name, s.state, s.version, s.blocker, s.zoneState, s.pin, s.strategy, s.safeToScale}
			perCluster = append(perCluster, append(values, s.readiness.verdicts[:]...))
		}
	}
	c.mu.Unlock()

	for desc, counts := range map[*prometheus.Desc]tally{
		byState: states, byZoneState: zoneStates, byStrategy: strategies, bySafety: safety, byBlocker: commonest(blockers),
		byDownZone: commonest(c.countDownZones()),
	} {
		for value, count := range counts {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(count), value)
		}
	}
	ready.collect(out)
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
	// No label value has parentheses, so this name is no blocker's or zone's.
	const other = "(other)"
	top := tally{other: 0}
	ranked := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for rank, name := range ranked {
		if rank < maxNamedSeries {
			top[name] = counts[name]
		} else {
			top[other] += counts[name]
		}
	}
	return top
}
