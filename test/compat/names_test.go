package compat

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/spread"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// This file uses each Go name that the release's docs show, so it stops compiling if one changes.

// clusterLabels pairs each constant for a label that the agent writes with its released value.
var clusterLabels = [][2]string{
	{wellknown.LabelUpgradeReady, "spokewatch.io/upgrade-ready"},
	{wellknown.LabelPatchReady, "spokewatch.io/patch-ready"},
	{wellknown.LabelUpgradeTarget, "spokewatch.io/upgrade-target"},
	{wellknown.LabelPatchTarget, "spokewatch.io/patch-target"},
	{wellknown.LabelChannel, "spokewatch.io/channel"},
	{wellknown.LabelUpdateState, "spokewatch.io/update-state"},
	{wellknown.CauseLabelPrefix, "cause.spokewatch.io/"},
	{wellknown.LabelState, "spokewatch.io/state"},
	{wellknown.LabelUpgradeable, "spokewatch.io/upgradeable"},
	{wellknown.LabelUpgradeBlocker, "spokewatch.io/upgrade-blocker"},
	{wellknown.LabelVersion, "spokewatch.io/version"},
	{wellknown.LabelMinorVersion, "spokewatch.io/minor-version"},
	{wellknown.LabelUpdating, "spokewatch.io/updating"},
	{wellknown.LabelPinnedZone, "spokewatch.io/pinned-zone"},
	{wellknown.LabelZoneState, "spokewatch.io/zone-state"},
	{wellknown.LabelSurvivesZoneLoss, "spokewatch.io/survives-zone-loss"},
	{wellknown.ZoneLabelPrefix, "zone.spokewatch.io/"},
	{wellknown.LabelTopology, "spokewatch.io/topology"},
	{wellknown.LabelEtcdScalingStrategy, "spokewatch.io/etcd-scaling-strategy"},
	{wellknown.LabelEtcdUnsafeOverride, "spokewatch.io/etcd-unsafe-override"},
	{wellknown.LabelEtcdSafeToScale, "spokewatch.io/etcd-safe-to-scale"},
	{wellknown.HiveMinorUpgradeUnavailable, "hive.openshift.io/minor-version-upgrade-unavailable"},
	{wellknown.ZoneIDLabelPrefix, "zone-id.spokewatch.io/"},
	{wellknown.LabelZoneDown, "spokewatch.io/zone-down"},
	{wellknown.LabelReplaceReady, "spokewatch.io/replace-ready"},
}

var otherConstants = [][2]string{
	{wellknown.AnnotationAccept, "spokewatch.io/accept"},
	{wellknown.Prefix, "spokewatch.io/"},
	{wellknown.AnnotationReport, "spokewatch.io/report"},
	{wellknown.AnnotationResync, "spokewatch.io/resync"},
	{wellknown.AnnotationResynced, "spokewatch.io/resynced"},
	{wellknown.AnnotationPinZone, "spokewatch.io/pin-zone"},
	{wellknown.AnnotationClusterID, "spokewatch.io/cluster-id"},
	{wellknown.PinZoneNone, "none"},
	{wellknown.LabelEnforceZone, "spokewatch.io/enforce-zone"},
	{wellknown.LabelZoneSpread, "spokewatch.io/zone-spread"},
	{wellknown.EnforceZoneAuto, "auto"},
	{wellknown.AnnotationPinnedZone, "spokewatch.io/pinned-zone"},
	{wellknown.LeaseSelector, "app.kubernetes.io/name=spokewatch,app.kubernetes.io/component=hub"},
	{wellknown.LeaseLabelShard, "spokewatch.io/shard"},
	{wellknown.LeaseLabelNamespace, "spokewatch.io/namespace"},
	{wellknown.LeaseAnnotationSelector, "spokewatch.io/selector"},
	{wellknown.LeaseAnnotationManagedClusters, "spokewatch.io/managed-clusters"},
	{wellknown.LeaseAnnotationNoMirror, "spokewatch.io/no-mirror"},
	{wellknown.HiveReconcilePause, "hive.openshift.io/reconcile-pause"},
	{wellknown.HiveFakeCluster, "hive.openshift.io/fake-cluster"},
	{spread.LabelTemplateHash, "spokewatch.io/template-hash"},
}

func TestTheConstantsKeepTheirValues(t *testing.T) {
	for _, pair := range slices.Concat(clusterLabels, otherConstants) {
		if pair[0] != pair[1] {
			t.Errorf("%q has become %q", pair[1], pair[0])
		}
	}
}

type topology struct{}

func (topology) IsZoneKey(string) (is, known bool) { return false, false }

var (
	_ func(string) bool = wellknown.IsAgentLabel
	_ func(string) bool = wellknown.IsPerZoneLabel

	_ func(*corev1.PodSpec, string, spread.PinOptions) ([]string, error) = spread.PinToZone
	_ func(*corev1.PodSpec, spread.Revision)                             = spread.ScopeToRevision
	_ func(*corev1.PodSpec, spread.Revision, ...string)                  = spread.EnsureSpread
	_ func(*corev1.PodSpec, spread.Revision, *corev1.Namespace) []string = spread.UnscopedRules
	_ func(*corev1.PodTemplateSpec) (string, error)                      = spread.StampTemplate

	_ error = spread.ErrZoneConflict
	_       = spread.PinOptions{BetaLabel: true, Namespace: &corev1.Namespace{}, Topology: spread.Topology(topology{})}
	_       = spread.Revision{Namespace: "", Selector: &metav1.LabelSelector{}, PodLabels: map[string]string{}, Key: "", Topology: topology{}}

	_ = report.Report{
		Schema: 1, State: "current", Reason: "", Message: "", Since: time.Time{}, ClusterID: "", CredentialsExpire: time.Time{},
		Upgrade: nil, Zones: nil, Etcd: nil, Readiness: nil, Replace: nil, CarriedPinRequest: "", Inherited: nil,
	}
)
