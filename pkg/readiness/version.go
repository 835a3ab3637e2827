package readiness

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
)

// Version is the facts about a ClusterVersion.
type Version struct {
	// running is the zero value for a version that cannot be parsed.
	running        release.Minor
	channel        string
	upgrade, patch Offer

	overrides, notUpgradeable, updating, failing, rejected []Subject
	// slow is what the cluster says while one operator takes unusually long to update.
	slow string

	// latest is the update that is under way, or else the last one, which ended at completed.
	latest    Update
	completed time.Time
	// requested is the release that was asked for, which may not have been accepted.
	runningVersion, requested string
}

// Updating reports whether the control plane is being updated now.
func (v *Version) Updating() bool { return len(v.updating) > 0 }

// VersionOf reads a ClusterVersion. The result shares no memory with it.
func VersionOf(object *configv1.ClusterVersion) Version {
	v := Version{channel: text.Name(object.Spec.Channel), runningVersion: text.Name(release.Running(object.Status))}
	v.running, _ = release.MinorOf(v.runningVersion)
	v.upgrade, v.patch = offers(object, v.runningVersion)
	if desired := object.Spec.DesiredUpdate; desired != nil {
		v.requested = text.Name(cmp.Or(desired.Version, desired.Image))
	}
	for _, override := range object.Spec.Overrides {
		if override.Unmanaged {
			name := override.Kind + " " + path.Join(override.Namespace, override.Name)
			v.overrides = append(v.overrides, newSubject(name, "", "", time.Time{}))
		}
	}
	v.overrides = oldest(v.overrides, keptSubjects)

	var progressing *configv1.ClusterOperatorStatusCondition
	for i, c := range object.Status.Conditions {
		subject := func(reason, detail string) []Subject {
			return []Subject{newSubject(string(c.Type)+"="+string(c.Status), reason, detail, c.LastTransitionTime.Time)}
		}
		switch isTrue := c.Status == configv1.ConditionTrue; {
		case c.Type == configv1.OperatorUpgradeable && !isTrue:
			v.notUpgradeable = subject(tellingReason(c.Reason), sortLines(c.Message))
		case c.Type == configv1.OperatorProgressing && isTrue:
			progressing = &object.Status.Conditions[i]
		case (c.Type == "Failing" || c.Type == "Invalid") && isTrue:
			v.failing = merge(v.failing, subject(c.Reason, c.Message), keptSubjects)
		case c.Type == "Failing" && c.Status == configv1.ConditionUnknown && c.Reason == "SlowClusterOperator":
			v.slow = cmp.Or(oneLine(c.Message, maxLineBytes), "a slow operator")
		case c.Type == "ReleaseAccepted" && c.Status == configv1.ConditionFalse:
			v.rejected = subject(c.Reason, c.Message)
		}
	}
	v.readHistory(object.Status, progressing)
	return v
}

// readHistory relies on the history being newest first.
func (v *Version) readHistory(status configv1.ClusterVersionStatus, progressing *configv1.ClusterOperatorStatusCondition) {
	history := status.History
	partial := len(history) > 0 && history[0].State == configv1.PartialUpdate
	switch {
	case progressing != nil && !partial:
		v.latest = Update{From: v.runningVersion, To: text.Name(status.Desired.Version), Since: wholeSeconds(progressing.LastTransitionTime.Time)}
	case len(history) > 0:
		v.latest = Update{To: text.Name(cmp.Or(history[0].Version, history[0].Image)), Since: wholeSeconds(history[0].StartedTime.Time)}
		v.latest.From = text.Name(release.Running(configv1.ClusterVersionStatus{History: history[1:]}))
		if end := history[0].CompletionTime; end != nil {
			v.completed = wholeSeconds(end.Time)
		}
	}
	if partial || progressing != nil {
		v.updating = []Subject{newSubject(cmp.Or(v.latest.To, "an unnamed release"), "", "", v.latest.Since)}
	}
}

// tellingReason drops the reasons that only say that the message must be read.
func tellingReason(reason string) string {
	if reason == "MultipleReasons" || reason == release.OpaqueReason {
		return ""
	}
	return reason
}

// sortLines is for the Upgradeable message, whose lines come in no fixed order.
func sortLines(message string) string {
	lines := strings.Split(text.Cut(message, 32<<10), "\n")
	slices.Sort(lines)
	return strings.TrimSpace(strings.Join(lines, " "))
}
