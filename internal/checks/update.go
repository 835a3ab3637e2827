package checks

import (
	"cmp"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// updateState goes by the causes that hold now, and not by those that are settling.
func (d *decider) updateState() readiness.UpdateState {
	last := d.last.UpdateState
	if !d.Has(source.ClusterVersion) {
		if slices.Contains(readiness.UpdateStates(), last) {
			return last
		}
		return ""
	}
	// An inherited cause counts, unless the last state shows that it was only settling.
	holds := func(name readiness.Name, notIn ...readiness.UpdateState) bool {
		found := d.findings.byCause[name]
		return found.holds() && (!found.inherited || !slices.Contains(notIn, last))
	}
	rolling := holds(PoolUpdating, readiness.Idle, readiness.Rejected)
	troubled := holds(Failing) || holds(PoolDegraded, readiness.ControlPlane, readiness.NodesRolling) || d.slowOperator() != ""
	// No node starts while its image is missing, so nothing else would show this rollout.
	unbuilt := holds(PoolDegraded, readiness.Idle, readiness.Rejected, readiness.ControlPlane, readiness.NodesRolling) &&
		slices.ContainsFunc(d.findings.byCause[PoolDegraded].sightings, func(s sighting) bool { return s.Reason == buildFailed && s.goneAt.IsZero() })
	switch {
	case (holds(Updating) || rolling) && (d.standsStill() || troubled), unbuilt:
		return readiness.Stalled
	case holds(Updating):
		return readiness.ControlPlane
	case rolling:
		return readiness.NodesRolling
	case holds(ReleaseRejected):
		return readiness.Rejected
	}
	return readiness.Idle
}

// slowOperator is what the cluster says while one operator takes unusually long to update, or else empty.
func (d *decider) slowOperator() string {
	if c := d.Version.Condition("Failing"); c.Status == configv1.ConditionUnknown && c.Reason == "SlowClusterOperator" {
		return cmp.Or(c.Message, "a slow operator")
	}
	return ""
}

// describeUpdate needs the causes and the update state of next.
func (d *decider) describeUpdate(next *readiness.Status, fresh bool) *readiness.Update {
	var update readiness.Update
	switch version := &d.Version; {
	case next.UpdateState == readiness.Idle || next.UpdateState == "":
		return nil
	case !d.Has(source.ClusterVersion):
		return d.last.Update
	case next.UpdateState == readiness.Rejected:
		update = readiness.Update{From: version.Upgrade.Version, To: version.Requested, Since: next.Cause(ReleaseRejected).Since}
	case d.findings.byCause[Updating].holds():
		if update = version.Latest; update.Since.IsZero() {
			update.Since = next.Cause(Updating).Since
		}
	default:
		// ClusterVersion says Completed while workers may still be updating. Pools that began later
		// roll out something else, unless the update was followed all the way to them.
		update.Since = cmp.Or(next.Cause(PoolUpdating), next.Cause(PoolDegraded)).Since
		followed := d.last.UpdateState.UnderWay() && d.last.Update != nil && d.last.Update.To == version.Latest.To
		if version.Latest.From != "" && (followed || version.Completed.IsZero() || !update.Since.After(version.Completed)) {
			update = version.Latest
		}
	}
	if next.UpdateState.UnderWay() {
		update.StalledAt = d.findings.progress.stalledAt
		update.Nodes = d.waitedNodes(fresh)
	}
	update.WaitingOn = d.waitingOn(next, &update)
	return &update
}

// waitingOn uses the causes' subjects, which change seldom, and never the cluster's count of its progress.
func (d *decider) waitingOn(next *readiness.Status, update *readiness.Update) string {
	var parts []string
	for _, node := range update.Nodes {
		parts = append(parts, "node "+node.String())
	}
	add := func(name readiness.Name, prefix string, describe func(readiness.Subject) string) {
		if cause := next.Cause(name); cause != nil && len(cause.Subjects) > 0 {
			var subjects []string
			for _, s := range cause.Subjects {
				subjects = append(subjects, describe(s))
			}
			parts = append(parts, prefix+strings.Join(subjects, ", "))
		}
	}
	name := func(s readiness.Subject) string { return s.Name }
	message := func(s readiness.Subject) string { return cmp.Or(s.Detail, s.String()) }
	switch next.UpdateState {
	case readiness.ControlPlane:
		parts = append(parts, "the control plane's operators")
	case readiness.NodesRolling:
		add(PoolUpdating, "pool ", name)
	case readiness.Rejected:
		add(ReleaseRejected, "", message)
	default:
		add(Failing, "", message)
		if slow := d.slowOperator(); slow != "" {
			parts = append(parts, slow)
		}
		add(VersionOperatorDown, "the stopped ", name)
		add(WebhookDown, "webhook ", name)
		add(PoolDegraded, "degraded pool ", name)
		if budgets := suspectBudgets(next.Cause(DrainBlocked), update.Nodes); len(budgets) > 0 {
			parts = append(parts, "budget "+strings.Join(budgets, ", "))
		}
		if update.StalledAt != nil {
			if !d.Has(source.ClusterOperators) {
				return cmp.Or(d.last.Update, update).WaitingOn
			}
			if behind := operatorsBehind(d.Facts); len(behind) > 0 && d.findings.byCause[Updating].holds() {
				parts = append(parts, "operator "+strings.Join(behind[:min(len(behind), maxSubjects)], ", "))
			}
			add(PoolUpdating, "pool ", name)
			parts = append(parts, "nothing is progressing")
		}
	}
	return text.Line(strings.Join(parts, "; "), 4*text.MaxLineBytes)
}
