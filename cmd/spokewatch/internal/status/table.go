// Package status shows a fleet as a table, and one cluster with its reasoning and next steps.
package status

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Item is a cluster as JSON and YAML show it.
type Item struct {
	inventory.Cluster
	// Upgradeable and EtcdSafeToScale are "unknown" unless the cluster is current, whatever Labels holds.
	Upgradeable     string   `json:"upgradeable,omitempty"`
	EtcdSafeToScale string   `json:"etcdSafeToScale,omitempty"`
	NextSteps       []string `json:"nextSteps,omitempty"`
}

// List is several clusters as JSON and YAML show them.
type List struct {
	Items []Item `json:"items"`
}

// ListOf adds the answers to each cluster.
func ListOf(clusters []inventory.Cluster) List {
	list := List{Items: make([]Item, len(clusters))}
	for i, c := range clusters {
		list.Items[i] = Item{c, c.Gate(wellknown.LabelUpgradeable), c.Gate(wellknown.LabelEtcdSafeToScale), NextSteps(c)}
	}
	return list
}

// PrintTable prints a row for each cluster.
func PrintTable(out *terminal.Printer, clusters []inventory.Cluster, withNamespace, wide bool) {
	header := inventory.Header.Cells(withNamespace, "STATE", "VERSION", "UPGRADEABLE", "BLOCKER", "PINNED-ZONE", "ETCD-STRATEGY")
	if wide {
		header = append(header, "SAFE-TO-SCALE", "TOPOLOGY", "ZONE-STATE", "SURVIVES-ZONE-LOSS", "UPDATING", "SINCE", "REASON")
	}
	rows := make([][]string, len(clusters))
	for i, c := range clusters {
		rows[i] = c.Cells(withNamespace, string(c.State), c.Labels[wellknown.LabelVersion], c.Gate(wellknown.LabelUpgradeable),
			c.Labels[wellknown.LabelUpgradeBlocker], c.Labels[wellknown.LabelPinnedZone], c.Labels[wellknown.LabelEtcdScalingStrategy])
		if !wide {
			continue
		}
		var since, reason string
		if c.Report != nil {
			since, reason = age(c.Report.Since), c.Report.Reason
		}
		rows[i] = append(rows[i], c.Gate(wellknown.LabelEtcdSafeToScale), c.Labels[wellknown.LabelTopology], c.Labels[wellknown.LabelZoneState],
			c.Labels[wellknown.LabelSurvivesZoneLoss], c.Labels[wellknown.LabelUpdating], since, cmp.Or(reason, "<no report>"))
	}
	out.Table(header, rows)
}

func age(since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(0, time.Since(since)))
}
