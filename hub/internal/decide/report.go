package decide

import (
	"cmp"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/report"
)

const (
	// Two agents see one change of state at most this far apart.
	sameMoment = 10 * time.Minute
	// maxWaking is how long failed dials are put down to machines that are still starting.
	maxWaking = 30 * time.Minute
)

var wakingTooLong = observe.Condition{State: report.Unreachable, Reason: "WaitingForMachines",
	Message: "Hive has been waiting for the cluster's machines for over 30 minutes, and its API server cannot be reached. Check the machines at the cloud provider."}

// freezes reports whether a state leaves the facts' labels exactly as they are found.
func freezes(state report.State) bool { return state == report.Paused || state == report.Deleting }

// excuseWaking calls a cluster that cannot be reached hibernating while its machines may be starting.
func (d *draft) excuseWaking(condition observe.Condition) observe.Condition {
	failing := d.record.FailingSince()
	if !d.Cluster.Waking || failing.IsZero() || condition.State != report.Unreachable && condition.State != "" {
		return condition
	}
	if d.record.Last.Reason == wakingTooLong.Reason || !d.now.Before(failing.Add(maxWaking)) {
		return wakingTooLong
	}
	d.lookAgainAt(failing.Add(maxWaking))
	return cluster.Asleep
}

func (d *draft) report(condition observe.Condition, pin string) (next report.Report) {
	if freezes(condition.State) {
		// The labels are frozen, so the report must not run ahead of them.
		next = cmp.Or(d.published, &d.record.Last).WithoutVerdicts()
		next.State, next.Reason, next.Message = condition.State, condition.Reason, condition.Message
		next.ClusterID = cmp.Or(next.ClusterID, d.record.Last.ClusterID)
	} else {
		var lookAgain time.Time
		request, carried := d.pinRequest(pin)
		next, lookAgain = d.record.Report(observe.Settings{
			Condition: condition, Labels: d.found(&d.Cluster.Object), Annotations: d.Cluster.Annotations,
			Pin: pin, PinRequest: request, HoldPin: d.awaitsID(), Policy: d.Policy, Resync: d.Resync,
		}, d.now)
		next.Etcd, next.CarriedPinRequest = cmp.Or(d.Install, next.Etcd), carried
		d.lookAgainAt(lookAgain)
	}

	if next.Since = d.record.Last.Since; next.State != d.record.Last.State || next.Since.After(d.now.Add(sameMoment)) {
		next.Since = d.now.UTC().Truncate(time.Second)
	}
	// Two agents that own one cluster agree on all but the time, so the first to write decides it.
	if p := d.published; p != nil && p.State == next.State && p.Since.Sub(next.Since).Abs() <= sameMoment {
		next.Since = p.Since
	}
	// The history is taken over for the same reason, and so a change that came and went unwritten costs no write.
	earlier := d.record.Last
	if p := d.published; p != nil && len(next.ChangeSince(*p).To) == 0 {
		earlier = *p
	}
	next.History = next.HistoryAfter(earlier, d.now)
	d.noteCredentials(&next)
	return next
}
