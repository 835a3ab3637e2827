// Package wellknown names the labels and annotations that spokewatch reads and writes.
// docs/labels.md describes their values.
package wellknown

import "strings"

// Prefix begins every spokewatch key except the labels of zones and causes.
const Prefix = "spokewatch.io/"

// Labels that the hub agent keeps on a ClusterDeployment.
const (
	LabelState = Prefix + "state"

	LabelUpgradeable    = Prefix + "upgradeable"
	LabelUpgradeBlocker = Prefix + "upgrade-blocker"
	LabelVersion        = Prefix + "version"
	LabelMinorVersion   = Prefix + "minor-version"
	LabelUpdating       = Prefix + "updating"

	LabelPinnedZone       = Prefix + "pinned-zone"
	LabelZoneState        = Prefix + "zone-state"
	LabelSurvivesZoneLoss = Prefix + "survives-zone-loss"
	// ZoneLabelPrefix is followed by the name of a zone that has nodes.
	ZoneLabelPrefix = "zone.spokewatch.io/"

	LabelTopology            = Prefix + "topology"
	LabelEtcdScalingStrategy = Prefix + "etcd-scaling-strategy"
	LabelEtcdUnsafeOverride  = Prefix + "etcd-unsafe-override"
	LabelEtcdSafeToScale     = Prefix + "etcd-safe-to-scale"
)

// Annotations on a ClusterDeployment.
const (
	// AnnotationReport holds a report.Report as JSON. The agent writes it.
	AnnotationReport = Prefix + "report"
	// AnnotationResync forces a fresh read of the spoke when set to a new token.
	AnnotationResync = Prefix + "resync"
	// AnnotationResynced echoes that token in the same patch as the outcome. The agent writes it.
	AnnotationResynced = Prefix + "resynced"
	// AnnotationPinZone pins the cluster to a zone by hand, or turns pinning off with PinZoneNone.
	AnnotationPinZone = Prefix + "pin-zone"
	// AnnotationClusterID accepts a spoke whose ClusterVersion has this spec.clusterID, although the
	// report remembers another.
	AnnotationClusterID = Prefix + "cluster-id"
	// AnnotationEnroll keeps `spokewatch enroll --if-needed` off a cluster when it is false.
	AnnotationEnroll = Prefix + "enroll"
)

// PinZoneNone is the value of AnnotationPinZone that turns pinning off.
const PinZoneNone = "none"

// Labels by which a namespace on a spoke opts in to the placement webhook.
const (
	LabelEnforceZone = Prefix + "enforce-zone"
	LabelZoneSpread  = Prefix + "zone-spread"
)

// EnforceZoneAuto is the value of LabelEnforceZone that has a zone chosen and kept in AnnotationPinnedZone.
const EnforceZoneAuto = "auto"

// AnnotationPinnedZone holds the pin of a namespace whose LabelEnforceZone is EnforceZoneAuto.
const AnnotationPinnedZone = Prefix + "pinned-zone"

// The hub agents' Leases, by which a tool can tell whether any agent is running.
const (
	// LeaseSelector is a label selector that matches them.
	LeaseSelector = "app.kubernetes.io/name=spokewatch,app.kubernetes.io/component=hub"
	// LeaseLabelShard is the agent's shard, such as "0-of-1".
	LeaseLabelShard = Prefix + "shard"
	// LeaseLabelNamespace is the one namespace that the agent watches, or empty for all.
	LeaseLabelNamespace = Prefix + "namespace"
	// LeaseAnnotationSelector is the agent's label selector, or empty if it has none.
	LeaseAnnotationSelector = Prefix + "selector"
	// LeaseAnnotationManagedClusters names the Lease's holder if that agent also follows the
	// ManagedClusters that have no ClusterDeployment.
	LeaseAnnotationManagedClusters = Prefix + "managed-clusters"
	// LeaseAnnotationNoMirror names the Lease's holder if that agent writes to no ManagedCluster.
	LeaseAnnotationNoMirror = Prefix + "no-mirror"
	// LeaseAnnotationUnvouched names the objects in the agent's scope that it has yet to judge, or cannot write to.
	LeaseAnnotationUnvouched = Prefix + "unvouched"
)

// Keys that Hive defines.
const (
	// HiveMinorUpgradeUnavailable is both a label and an annotation. The agent owns the label
	// and shares the annotation with Hive.
	HiveMinorUpgradeUnavailable = "hive.openshift.io/minor-version-upgrade-unavailable"
	// HiveReconcilePause is the annotation that pauses all work on a cluster.
	HiveReconcilePause = "hive.openshift.io/reconcile-pause"
	// HiveFakeCluster is the annotation that marks a cluster with no API server behind it.
	HiveFakeCluster = "hive.openshift.io/fake-cluster"
)

// IsAgentLabel reports whether the hub agent owns this label key on a ClusterDeployment.
func IsAgentLabel(key string) bool {
	return strings.HasPrefix(key, Prefix) || IsPerZoneLabel(key) ||
		strings.HasPrefix(key, CauseLabelPrefix) || key == HiveMinorUpgradeUnavailable
}
