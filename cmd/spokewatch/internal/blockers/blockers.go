// Package blockers groups a fleet by what keeps each cluster from its next minor upgrade.
package blockers

import (
	"cmp"
	"slices"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// updateReasons are those of a cluster that only an update under way is blocking, up to 4.22 and after.
// Before 4.19 an update gives no reason at all.
var updateReasons = []string{"UpdateInProgress", "ClusterVersionUpdating"}

// Summary puts each cluster in exactly one of its four parts.
type Summary struct {
	// Blocked has the largest group first.
	Blocked     []Group   `json:"blocked"`
	MidUpdate   []Cluster `json:"midUpdate"`
	NoFreshData []Cluster `json:"noFreshData"`
	Upgradeable []Cluster `json:"upgradeable"`
}

// Group is the clusters that are blocked for one reason by the same operators.
type Group struct {
	Reason    string    `json:"reason"`
	Operators []string  `json:"operators,omitempty"`
	Clusters  []Cluster `json:"clusters"`
}

// Part is where a cluster stands. Each is named as its key in a Summary.
type Part string

// The parts.
const (
	Blocked     Part = "blocked"
	MidUpdate   Part = "midUpdate"
	NoFreshData Part = "noFreshData"
	Upgradeable Part = "upgradeable"
)

// Cluster holds last known values unless State is current.
type Cluster struct {
	inventory.Ref
	inventory.Meta
	Part      Part         `json:"part"`
	State     report.State `json:"state"`
	Version   string       `json:"version,omitempty"`
	Blocker   string       `json:"blocker,omitempty"`
	Operators []string     `json:"operators,omitempty"`
	Message   string       `json:"message,omitempty"`
	// UpgradeReady is the verdict, which looks at much more than the Upgradeable condition.
	UpgradeReady readiness.Verdict     `json:"upgradeReady"`
	UpdateState  readiness.UpdateState `json:"updateState,omitempty"`
}

// Classify gives each cluster its part.
func Classify(clusters []inventory.Cluster) []Cluster {
	entries := make([]Cluster, len(clusters))
	for i, c := range clusters {
		entries[i] = Cluster{
			Ref: c.Ref, Meta: c.Meta, Part: partOf(c), State: c.State,
			Version: c.Labels[wellknown.LabelVersion], Blocker: c.Labels[wellknown.LabelUpgradeBlocker],
			UpgradeReady: c.Verdict(readiness.Minor), UpdateState: readiness.UpdateState(c.Labels[wellknown.LabelUpdateState]),
		}
		if c.Report != nil && c.Report.Upgrade != nil {
			entries[i].Message, entries[i].Operators = c.Report.Upgrade.Message, c.Report.Upgrade.BlockingOperators
		}
	}
	return entries
}

func partOf(c inventory.Cluster) Part {
	switch verdict := upgrade.Verdict(c.Labels[wellknown.LabelUpgradeable]); {
	case c.State != report.Current || verdict == "":
		return NoFreshData
	case isUpdating(c):
		return MidUpdate
	case verdict == upgrade.Allowed:
		return Upgradeable
	}
	return Blocked
}

func isUpdating(c inventory.Cluster) bool {
	if c.Labels[wellknown.LabelUpdating] == "true" || slices.Contains(updateReasons, c.Labels[wellknown.LabelUpgradeBlocker]) {
		return true
	}
	// Pools also roll out configurations that are no part of an update. Those have no release to go to.
	status := c.Readiness()
	return status != nil && status.UpdateState.UnderWay() && (status.Update == nil || status.Update.To != "")
}

// besidesUpdating is what the end of its update will not put right for a cluster, or "".
func (c Cluster) besidesUpdating() string {
	switch {
	case c.UpdateState == readiness.Stalled:
		return string(c.UpdateState)
	case slices.Contains(updateReasons, c.Blocker):
		return ""
	}
	return c.Blocker
}

// Summarize keeps the clusters' order within each part.
func Summarize(clusters []Cluster) Summary {
	summary := Summary{Blocked: []Group{}, MidUpdate: []Cluster{}, NoFreshData: []Cluster{}, Upgradeable: []Cluster{}}
	for _, c := range clusters {
		switch c.Part {
		case NoFreshData:
			summary.NoFreshData = append(summary.NoFreshData, c)
		case Upgradeable:
			summary.Upgradeable = append(summary.Upgradeable, c)
		case MidUpdate:
			summary.MidUpdate = append(summary.MidUpdate, c)
		case Blocked:
			summary.addBlocked(c)
		}
	}
	slices.SortFunc(summary.Blocked, func(a, b Group) int {
		return cmp.Or(len(b.Clusters)-len(a.Clusters), cmp.Compare(a.Reason, b.Reason), slices.Compare(a.Operators, b.Operators))
	})
	return summary
}

func (s *Summary) addBlocked(c Cluster) {
	i := slices.IndexFunc(s.Blocked, func(g Group) bool { return g.Reason == c.Blocker && slices.Equal(g.Operators, c.Operators) })
	if i < 0 {
		i, s.Blocked = len(s.Blocked), append(s.Blocked, Group{Reason: c.Blocker, Operators: c.Operators})
	}
	s.Blocked[i].Clusters = append(s.Blocked[i].Clusters, c)
}
