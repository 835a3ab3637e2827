package decide

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/clusterid"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	// maxWaking is how long failed dials are put down to machines that are still starting.
	maxWaking           = 30 * time.Minute
	reasonWakingTooLong = "WaitingForMachines"
)

// interpret turns what the link saw into what it means for this cluster, whose last report is given.
func (d *draft) interpret(last report.Report) {
	d.expire(last)
	d.identify(last)
	d.excuseWaking(last)
}

// standingState is the state that readers of the hub go by. A restore may have left it only in a label.
func (d *draft) standingState(last report.Report) report.State {
	return cmp.Or(last.State, report.State(d.cluster.Labels[wellknown.LabelState]), report.State(d.seen.MirrorLabels[wellknown.LabelState]))
}

// expire ends the benefit of the doubt once there is no recent proof.
func (d *draft) expire(last report.Report) {
	standing := d.standingState(last)
	switch seen := &d.seen; {
	case !seen.Unproven:
	case seen.State == report.Current, seen.State == "" && !isHearsayHarmless(standing) && standing != "":
		seen.Tentative, seen.Condition = false, observe.Condition{State: report.Stale, Reason: "NoRecentProof",
			Message: "The agent has not been able to read the cluster of late, and has seen no failure either. It may be overloaded, or its --dial-qps too low."}
	case last.State != report.Partial && last.State != report.Unreachable:
		// A link that keeps dropping is partial and unreachable by turns. That is worth one write.
		seen.Tentative = false
	}
}

// identify keeps another cluster's facts out of the report.
func (d *draft) identify(last report.Report) {
	switch id := d.seen.ClusterID; {
	case d.lacksID(last):
		d.seen.Snapshot.Snapshot = observe.Snapshot{Condition: d.seen.Condition}
	case last.ClusterID == "", id == nil:
	case *id != last.ClusterID && !clusterid.Accepted(*id, d.cluster.DeclaredID, d.cluster.Annotations):
		d.seen.Tentative = false
		d.seen.Snapshot.Snapshot = observe.Snapshot{Condition: observe.Condition{State: report.Misconfigured, Reason: "WrongCluster",
			Message: fmt.Sprintf("The credentials lead to cluster %q, and these facts are of cluster %q. Correct the Secret or the address. "+
				"If the cluster was rebuilt on purpose, put its new id in annotation %s.", *id, last.ClusterID, wellknown.AnnotationClusterID)}}
	}
}

// lacksID reports whether the connection has yet to read the cluster's id. Until it has, nobody knows whose facts it brings.
func (d *draft) lacksID(last report.Report) bool {
	return last.ClusterID != "" && d.seen.ClusterID == nil && d.seen.Session != 0
}

// excuseWaking calls a cluster that cannot be reached hibernating while its machines may be starting.
func (d *draft) excuseWaking(last report.Report) {
	seen := &d.seen
	if !d.cluster.Waking || seen.State != "" && seen.State != report.Unreachable {
		d.memory.wakingSince = time.Time{}
		return
	}
	if seen.State == "" || seen.Tentative && (last.State == report.Current || last.State == report.Partial) {
		return
	}
	if d.memory.wakingSince.IsZero() {
		d.memory.wakingSince = d.now
	}
	deadline := d.memory.wakingSince.Add(maxWaking)
	seen.Tentative, seen.Condition = false, cluster.Asleep
	if last.Reason == reasonWakingTooLong || !d.now.Before(deadline) {
		seen.Condition = observe.Condition{State: report.Unreachable, Reason: reasonWakingTooLong,
			Message: "Hive has been waiting for the cluster's machines for over 30 minutes, and its API server cannot be reached. Check the machines at the cloud provider."}
	}
	d.lookAgainAt(deadline)
}

// adoptsState reports whether the observed state replaces the known one.
func adoptsState(known report.Report, seen Observation) bool {
	switch {
	case seen.State == "":
		return false
	case seen.Tentative:
		// Trouble within the grace leaves the state alone. But a spoke that answers at all is no
		// longer asleep or unreachable, so that much is worth saying at once.
		return seen.State == report.Partial && known.State != report.Current && known.State != report.Partial
	case known.State == report.Unreachable && seen.State == report.Unreachable && !seen.Forced:
		// A dead cluster refuses, resets and times out in turn. That is one outage, and worth one write.
		return !observe.IsNoAnswer(known.Reason) || !observe.IsNoAnswer(seen.Reason)
	default:
		return true
	}
}
