package readiness

import (
	"slices"
	"strings"
	"time"
)

// UpdateState is the value of the update-state label.
type UpdateState string

// The states of an update. The first that fits holds.
const (
	Stalled      UpdateState = "stalled"       // An update is under way, and failing or unusually slow.
	ControlPlane UpdateState = "control-plane" // The control plane is being updated.
	NodesRolling UpdateState = "nodes"         // A pool's nodes are.
	Rejected     UpdateState = "rejected"      // The cluster refuses the release that was asked for.
	Idle         UpdateState = "idle"
)

// UpdateStates lists every state of an update.
func UpdateStates() []UpdateState {
	return []UpdateState{Stalled, ControlPlane, NodesRolling, Rejected, Idle}
}

// UnderWay reports whether an update has begun and not ended.
func (s UpdateState) UnderWay() bool { return s == Stalled || s == ControlPlane || s == NodesRolling }

// Update describes an update that is under way, stalled or rejected.
type Update struct {
	// From and To are both empty while pools roll out a configuration that is no part of an update.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Since is when it began, or when it was rejected.
	Since time.Time `json:"since,omitzero"`
	// WaitingOn is one line that says what it waits for.
	WaitingOn string `json:"waitingOn,omitempty"`
}

// updateState goes by what holds now, and not by the causes, which may be settling.
func (d *decider) updateState(last *Status, facts Facts) UpdateState {
	version := facts.Version
	if version == nil {
		if slices.Contains(UpdateStates(), last.UpdateState) {
			return last.UpdateState
		}
		return ""
	}
	// Without the pools, a cause about them that is kept counts, unless the last state shows that it was only settling.
	kept := func(name Name) bool { return last.Cause(name) != nil || slices.Contains(d.settings.Labelled, name) }
	rolling := kept(PoolUpdating) && last.UpdateState != Idle && last.UpdateState != Rejected
	degraded := kept(PoolDegraded) && last.UpdateState != ControlPlane && last.UpdateState != NodesRolling
	if pools := facts.Pools.Facts; pools != nil {
		rolling, degraded = len(pools.Updating) > 0, len(pools.Degraded) > 0
	}
	switch {
	case (version.Updating() || rolling) && (len(version.failing) > 0 || degraded || version.slow != ""):
		return Stalled
	case version.Updating():
		return ControlPlane
	case rolling:
		return NodesRolling
	case len(version.rejected) > 0:
		return Rejected
	}
	return Idle
}

// describeUpdate needs the causes and the update state of next.
func describeUpdate(last, next *Status, version *Version) *Update {
	var update Update
	switch {
	case next.UpdateState == Idle || next.UpdateState == "":
		return nil
	case version == nil:
		return last.Update
	case next.UpdateState == Rejected:
		update = Update{From: version.runningVersion, To: version.requested, Since: next.Cause(ReleaseRejected).Since}
	case version.Updating():
		update = version.latest
		if update.Since.IsZero() {
			update.Since = next.Cause(Updating).Since
		}
	default:
		// ClusterVersion says Completed while workers may still be updating. Pools that began later
		// roll out something else, unless the update was followed all the way to them.
		update.Since = next.Cause(PoolUpdating).Since
		followed := last.UpdateState.UnderWay() && last.Update != nil && last.Update.To == version.latest.To
		if version.latest.From != "" && (followed || version.completed.IsZero() || !update.Since.After(version.completed)) {
			update = version.latest
		}
	}
	update.WaitingOn = waitingOn(next, version)
	return &update
}

// waitingOn uses the causes' subjects, which change seldom, and never the cluster's count of its progress.
func waitingOn(next *Status, version *Version) string {
	var parts []string
	add := func(name Name, prefix string, describe func(Subject) string) {
		if cause := next.Cause(name); cause != nil && len(cause.Subjects) > 0 {
			var subjects []string
			for _, subject := range cause.Subjects {
				subjects = append(subjects, describe(subject))
			}
			parts = append(parts, prefix+strings.Join(subjects, ", "))
		}
	}
	name := func(s Subject) string { return s.Name }
	message := func(s Subject) string {
		if s.Detail == "" {
			return s.String()
		}
		return s.Detail
	}
	switch next.UpdateState {
	case ControlPlane:
		return "the control plane's operators"
	case NodesRolling:
		add(PoolUpdating, "pool ", name)
	case Rejected:
		add(ReleaseRejected, "", message)
	default:
		add(Failing, "", message)
		if version.slow != "" {
			parts = append(parts, version.slow)
		}
		add(PoolDegraded, "degraded pool ", name)
		add(DrainBlocked, "budget ", name)
	}
	return oneLine(strings.Join(parts, "; "), 2*maxLineBytes)
}
