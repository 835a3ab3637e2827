// Package status shows a fleet as a table, and one cluster with its reasoning and next steps.
package status

import (
	"cmp"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Item is a cluster as JSON and YAML show it.
type Item struct {
	inventory.Cluster
	// Upgradeable and EtcdSafeToScale are "unknown" unless the cluster is current, whatever Labels holds.
	Upgradeable     string `json:"upgradeable,omitempty"`
	EtcdSafeToScale string `json:"etcdSafeToScale,omitempty"`
	// The verdicts are "unknown" then too.
	UpgradeReady readiness.Verdict `json:"upgradeReady"`
	PatchReady   readiness.Verdict `json:"patchReady"`
	ReplaceReady readiness.Verdict `json:"replaceReady"`
	NextSteps    []string          `json:"nextSteps,omitempty"`
}

// ItemOf adds the answers to a cluster.
func ItemOf(c inventory.Cluster) Item {
	return Item{
		Cluster: c, Upgradeable: c.Gate(wellknown.LabelUpgradeable), EtcdSafeToScale: c.Gate(wellknown.LabelEtcdSafeToScale),
		UpgradeReady: c.Verdict(readiness.Minor), PatchReady: c.Verdict(readiness.Patch), ReplaceReady: c.ReplaceVerdict(),
		NextSteps: NextSteps(c),
	}
}

// Items has an item for each cluster.
func Items(clusters []inventory.Cluster) []Item {
	items := make([]Item, len(clusters))
	for i, c := range clusters {
		items[i] = ItemOf(c)
	}
	return items
}

// Columns are those of the table. Scripts count them, so a new one goes last.
func Columns() []listing.Column[Item] {
	label := func(key string) func(Item) string { return func(i Item) string { return i.Labels[key] } }
	return []listing.Column[Item]{
		{Header: "STATE", Cell: func(i Item) string { return string(i.State) }},
		{Header: "VERSION", Cell: label(wellknown.LabelVersion)},
		{Header: "UPGRADEABLE", Cell: func(i Item) string { return i.Upgradeable }},
		{Header: "BLOCKER", Cell: label(wellknown.LabelUpgradeBlocker)},
		{Header: "PINNED-ZONE", Cell: label(wellknown.LabelPinnedZone)},
		{Header: "ETCD-STRATEGY", Cell: label(wellknown.LabelEtcdScalingStrategy)},
		{Header: "SAFE-TO-SCALE", Wide: true, Cell: func(i Item) string { return i.EtcdSafeToScale }},
		{Header: "TOPOLOGY", Wide: true, Cell: label(wellknown.LabelTopology)},
		{Header: "ZONE-STATE", Wide: true, Cell: label(wellknown.LabelZoneState)},
		{Header: "SURVIVES-ZONE-LOSS", Wide: true, Cell: label(wellknown.LabelSurvivesZoneLoss)},
		{Header: "UPDATING", Wide: true, Cell: label(wellknown.LabelUpdating)},
		listing.AgeColumn("SINCE", true, func(i Item) time.Time { return i.reported().Since }),
		{Header: "REASON", Wide: true, Cell: func(i Item) string { return cmp.Or(i.reported().Reason, "<no report>") }},
		{Header: "UPGRADE-READY", Cell: func(i Item) string { return string(i.UpgradeReady) }},
		{Header: "PATCH-READY", Wide: true, Cell: func(i Item) string { return string(i.PatchReady) }},
		{Header: "REPLACE-READY", Wide: true, Cell: func(i Item) string { return string(i.ReplaceReady) }},
		{Header: "UPDATE-STATE", Wide: true, Cell: label(wellknown.LabelUpdateState)},
	}
}

func (i Item) reported() *report.Report { return cmp.Or(i.Report, &report.Report{}) }
