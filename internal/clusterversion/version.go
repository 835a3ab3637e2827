// Package clusterversion reduces a ClusterVersion to facts of bounded size, which stay equal while
// nothing important changes.
package clusterversion

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

// A real ClusterVersion has under ten conditions, and seldom an override.
const maxConditions, maxOverrides = 32, 256

// Version is the facts about a ClusterVersion. The zero value tells of nothing.
type Version struct {
	ClusterID string
	// Upgrade lacks the blocking operators, which come from another source: see WithOperators.
	Upgrade upgrade.Status
	// Running is the zero value for a version that cannot be parsed.
	Running release.Minor
	// Minor and Patch are what the cluster is offered for each kind of update.
	Minor, Patch readiness.Offer

	Conditions []Condition
	// Unmanaged names the entries of spec.overrides that the version operator leaves alone.
	Unmanaged []string
	// Requested is the release in spec.desiredUpdate, which may not have been accepted.
	Requested string

	// Updating is true while the control plane is being updated, or has been asked to be.
	Updating bool
	// Latest is the update that is under way, or else the last one, which ended at Completed.
	Latest    readiness.Update
	Completed time.Time
	// Past has the last few completed updates.
	Past []readiness.CompletedUpdate
}

// Condition is one of a ClusterVersion's, with its message as one short line.
type Condition struct {
	Type            configv1.ClusterStatusConditionType
	Status          configv1.ConditionStatus
	Reason, Message string
	Since           time.Time
}

// Condition returns the zero value for one that is absent.
func (v *Version) Condition(kind configv1.ClusterStatusConditionType) Condition {
	if i := slices.IndexFunc(v.Conditions, func(c Condition) bool { return c.Type == kind }); i >= 0 {
		return v.Conditions[i]
	}
	return Condition{}
}

// Read returns facts that share no memory with the object.
func Read(object *configv1.ClusterVersion) Version {
	v := Version{ClusterID: report.CutClusterID(string(object.Spec.ClusterID)), Upgrade: upgradeable(object)}
	v.Running, _ = release.MinorOf(v.Upgrade.Version)
	offered := readOffers(object.Status, v.Upgrade.Version)
	v.Upgrade.NextMinor = offered.laterMinors()
	v.Minor, v.Patch = offered.offer(object, readiness.Minor), offered.offer(object, readiness.Patch)
	if desired := object.Spec.DesiredUpdate; desired != nil {
		v.Requested = text.Name(cmp.Or(desired.Version, desired.Image))
	}
	for _, override := range object.Spec.Overrides {
		if override.Unmanaged && len(v.Unmanaged) < maxOverrides {
			v.Unmanaged = append(v.Unmanaged, text.Name(override.Kind+" "+path.Join(override.Namespace, override.Name)))
		}
	}
	for _, c := range object.Status.Conditions[:min(len(object.Status.Conditions), maxConditions)] {
		v.Conditions = append(v.Conditions, readCondition(c))
	}
	v.Past = completedUpdates(object.Status.History)
	v.readHistory(object.Status)
	if !v.Upgrade.Updating && v.awaitsRequest(object) {
		v.Updating, v.Latest, v.Completed = true, readiness.Update{From: v.Upgrade.Version, To: v.Requested}, time.Time{}
	}
	return v
}

// awaitsRequest reports whether the spec asks for a release that the version operator has neither begun nor refused.
func (v *Version) awaitsRequest(object *configv1.ClusterVersion) bool {
	asked, shown := object.Spec.DesiredUpdate, object.Status.Desired
	if asked == nil || v.Condition("ReleaseAccepted").Status == configv1.ConditionFalse || v.Condition("Invalid").Status == configv1.ConditionTrue {
		return false
	}
	return asked.Version != "" && asked.Version != shown.Version || asked.Image != "" && asked.Image != shown.Image
}

func readCondition(c configv1.ClusterOperatorStatusCondition) Condition {
	if c.Type == configv1.OperatorUpgradeable {
		c.Message = strings.TrimSpace(sortLines(cutMessage(c.Message)))
	}
	return Condition{
		Type: configv1.ClusterStatusConditionType(text.Name(string(c.Type))), Status: configv1.ConditionStatus(text.Name(string(c.Status))),
		Reason: text.Line(c.Reason, text.MaxLineBytes), Message: text.Line(c.Message, text.MaxLineBytes), Since: text.Time(c.LastTransitionTime.Time),
	}
}

// readHistory relies on the history being newest first.
func (v *Version) readHistory(status configv1.ClusterVersionStatus) {
	history, progressing := status.History, v.Condition(configv1.OperatorProgressing)
	partial := v.Upgrade.Updating
	switch v.Updating = partial || progressing.Status == configv1.ConditionTrue; {
	case v.Updating && !partial:
		v.Latest = readiness.Update{From: v.Upgrade.Version, To: v.Upgrade.DesiredVersion, Since: progressing.Since}
	case len(history) > 0:
		v.Latest = readiness.Update{To: text.Name(cmp.Or(history[0].Version, history[0].Image)), Since: text.Time(history[0].StartedTime.Time)}
		v.Latest.From = text.Name(release.Running(configv1.ClusterVersionStatus{History: history[1:]}))
		if end := history[0].CompletionTime; end != nil {
			v.Completed = text.Time(end.Time)
		}
	}
}
