// Package blockers groups a fleet by what keeps each cluster from its next minor upgrade.
package blockers

import (
	"cmp"
	"slices"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// UpdateInProgress is the reason of a cluster that only an update under way is blocking.
const UpdateInProgress = "UpdateInProgress"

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

// Cluster holds last known values unless State is current.
type Cluster struct {
	inventory.Ref
	State   report.State `json:"state"`
	Version string       `json:"version,omitempty"`
	Blocker string       `json:"blocker,omitempty"`
	Message string       `json:"message,omitempty"`
}

// Summarize keeps the clusters' order within each part.
func Summarize(clusters []inventory.Cluster) Summary {
	summary := Summary{Blocked: []Group{}, MidUpdate: []Cluster{}, NoFreshData: []Cluster{}, Upgradeable: []Cluster{}}
	for _, c := range clusters {
		entry := Cluster{Ref: c.Ref, State: c.State, Version: c.Labels[wellknown.LabelVersion], Blocker: c.Labels[wellknown.LabelUpgradeBlocker]}
		var operators []string
		if c.Report != nil && c.Report.Upgrade != nil {
			entry.Message, operators = c.Report.Upgrade.Message, c.Report.Upgrade.BlockingOperators
		}
		switch verdict := upgrade.Verdict(c.Labels[wellknown.LabelUpgradeable]); {
		case c.State != report.Current || verdict == "":
			summary.NoFreshData = append(summary.NoFreshData, entry)
		case verdict == upgrade.Allowed:
			summary.Upgradeable = append(summary.Upgradeable, entry)
		case entry.Blocker == UpdateInProgress:
			summary.MidUpdate = append(summary.MidUpdate, entry)
		default:
			summary.addBlocked(entry, operators)
		}
	}
	slices.SortFunc(summary.Blocked, func(a, b Group) int {
		return cmp.Or(len(b.Clusters)-len(a.Clusters), cmp.Compare(a.Reason, b.Reason), slices.Compare(a.Operators, b.Operators))
	})
	return summary
}

func (s *Summary) addBlocked(c Cluster, operators []string) {
	i := slices.IndexFunc(s.Blocked, func(g Group) bool { return g.Reason == c.Blocker && slices.Equal(g.Operators, operators) })
	if i < 0 {
		i, s.Blocked = len(s.Blocked), append(s.Blocked, Group{Reason: c.Blocker, Operators: operators})
	}
	s.Blocked[i].Clusters = append(s.Blocked[i].Clusters, c)
}
