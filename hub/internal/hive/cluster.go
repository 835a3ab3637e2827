package hive

import (
	"cmp"
	"slices"
	"strconv"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/spoke"
)

// In every other power state the machines may be up, so it is worth trying.
var machinesOff = []hivev1.ClusterPowerState{
	hivev1.ClusterPowerStateStopping,
	hivev1.ClusterPowerStateWaitingForMachinesToStop,
	hivev1.ClusterPowerStateHibernating,
	hivev1.ClusterPowerStateStartingMachines,
	hivev1.ClusterPowerStateWaitingForMachines,
}

// Cluster returns the cluster that the object describes.
func (d *Deployment) Cluster() *cluster.Cluster {
	if d.cluster != nil {
		return d.cluster
	}
	spec, status := cmp.Or(d.Spec, &spec{}), cmp.Or(d.Status, &status{})
	c := &cluster.Cluster{
		Object:     cluster.ObjectOf(Kind, &d.ObjectMeta),
		Undialled:  undialled(d.Annotations, spec, status),
		Input:      spec.input(),
		IPOverride: spec.ControlPlaneConfig.APIServerIPOverride,
	}
	// Hive sets this condition once it has reached the cluster by the new URL.
	if slices.Contains(status.Conditions, condition{hivev1.ActiveAPIURLOverrideCondition, corev1.ConditionTrue}) {
		c.URLOverride = spec.ControlPlaneConfig.APIURLOverride
	}
	return c
}

func undialled(annotations map[string]string, spec *spec, status *status) spoke.Condition {
	switch {
	case isTrue(annotations[wellknown.HiveReconcilePause]):
		return spoke.Condition{State: report.Paused, Reason: "ReconcilePaused",
			Message: "The cluster is not read while annotation " + wellknown.HiveReconcilePause + " is true. Remove it to resume."}
	case isTrue(annotations[wellknown.HiveFakeCluster]):
		return spoke.Condition{State: report.Fake, Reason: "FakeCluster",
			Message: "Annotation " + wellknown.HiveFakeCluster + " is true, so there is no cluster to read."}
	case !spec.Installed:
		return spoke.Condition{State: report.Installing, Reason: "NotInstalled",
			Message: "The cluster will be read once spec.installed is true."}
	case slices.Contains(machinesOff, status.PowerState):
		// All of these states share one text, so that going to sleep and waking cost a write each.
		return spoke.Condition{State: report.Hibernating, Reason: "Hibernating",
			Message: "The cluster's machines are off, stopping or starting. It will be read when they are up."}
	case spec.ClusterMetadata.AdminKubeconfigSecretRef.Name == "":
		return spoke.Condition{State: report.Misconfigured, Reason: "NoClusterMetadata",
			Message: "spec.clusterMetadata names no admin kubeconfig Secret. Set its adminKubeconfigSecretRef."}
	}
	return spoke.Condition{}
}

func isTrue(value string) bool {
	parsed, err := strconv.ParseBool(value)
	return err == nil && parsed
}

func (s *spec) input() cluster.Input {
	install, assisted := s.ClusterInstallRef, cluster.AgentClusterInstall
	switch {
	case s.Installed:
		return cluster.Input{Kind: cluster.Secret, Name: s.ClusterMetadata.AdminKubeconfigSecretRef.Name}
	case s.Provisioning.InstallConfigSecretRef.Name != "":
		return cluster.Input{Kind: cluster.Secret, Name: s.Provisioning.InstallConfigSecretRef.Name}
	case install.Group == assisted.Group && install.Kind == assisted.Kind:
		return cluster.Input{Kind: assisted, Name: install.Name}
	}
	return cluster.Input{}
}
