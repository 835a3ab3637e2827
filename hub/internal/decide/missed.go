package decide

import (
	"slices"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// heedMissed takes away the benefit of the doubt if a reading that came too late to be used would have
// closed a gate. Its facts stay out of the report, where they might open another.
func (d *draft) heedMissed(last *report.Report) {
	if !slices.ContainsFunc(d.seen.Missed, func(reading observe.Snapshot) bool { return d.wouldClose(reading, *last) }) {
		return
	}
	if d.seen.State == report.Current {
		// The source that held the block may be one that has yet to answer again.
		*last = last.WithoutVerdicts()
	} else {
		d.seen.Unproven = true
	}
}

// heedUnusable does the same for the present reading, where it holds a block that cannot be published
// until a slow or failing source has been read.
func (d *draft) heedUnusable(last report.Report) {
	reading := d.seen.Snapshot.Snapshot
	if reading.State == report.Current {
		return
	}
	if d.lacksID(last) && d.wouldClose(reading, last) || d.doubtsEtcd(reading, last) {
		d.seen.Unproven = true
	}
}

// doubtsEtcd reports whether a reading that has the Etcd object, but not the rest of its family, speaks against scaling.
func (d *draft) doubtsEtcd(reading observe.Snapshot, last report.Report) bool {
	if reading.Etcd != nil || reading.Readiness == nil || reading.Readiness.Etcd == nil {
		return false
	}
	return slices.ContainsFunc([]map[string]string{d.cluster.Labels, d.seen.MirrorLabels, last.Labels()}, func(labels map[string]string) bool {
		// A delayed bootstrap asks for as many members as any other, so the topology is enough.
		cluster := etcd.Cluster{Topology: configv1.TopologyMode(labels[wellknown.LabelTopology]), Operator: *reading.Readiness.Etcd}
		return labels[wellknown.LabelEtcdSafeToScale] == string(etcd.Safe) && etcd.Decide(cluster).SafeToScale != etcd.Safe
	})
}

func (d *draft) wouldClose(reading observe.Snapshot, last report.Report) bool {
	then := *d
	then.seen.Snapshot.Snapshot = reading
	decided := d.wantedLabels(last)
	last.State = d.standingState(last)
	after := then.mergedLabels(last)
	// A gate may also be open only on the ManagedCluster, or only in a report that waits to be written.
	if blocks(d.cluster.Labels, after) || blocks(d.seen.MirrorLabels, after) || blocks(decided, after) || d.doubtsEtcd(reading, last) {
		return true
	}
	// A current reading also closes a verdict with no cause to name, as when an optional source is forbidden.
	if reading.State == report.Current && len(gate.Closed(decided, after)) > 0 {
		return true
	}
	then.identify(last)
	return then.seen.State != report.Current && !then.seen.Transient && !then.seen.Incomplete
}
