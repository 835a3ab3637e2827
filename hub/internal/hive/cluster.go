package hive

import (
	"cmp"
	"slices"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// In every other power state the machines may be up, so it is worth trying. That includes
// WaitingForMachines, which Hive sets when any one machine is not running.
var machinesOff = []hivev1.ClusterPowerState{
	hivev1.ClusterPowerStateStopping,
	hivev1.ClusterPowerStateWaitingForMachinesToStop,
	hivev1.ClusterPowerStateHibernating,
	hivev1.ClusterPowerStateStartingMachines,
}

// describe returns the cluster of a whole object.
func (d *Deployment) describe(secret cluster.SecretName) *cluster.Cluster {
	spec, status := cmp.Or(d.Spec, &spec{}), cmp.Or(d.Status, &status{})
	c := &cluster.Cluster{
		Object:     cluster.ObjectOf(Kind, &d.ObjectMeta),
		Waking:     status.PowerState == hivev1.ClusterPowerStateWaitingForMachines,
		DeclaredID: spec.ClusterMetadata.ClusterID,
		Input:      spec.input(secret.For(d.Name)),
		IPOverride: spec.ControlPlaneConfig.APIServerIPOverride,
		Hosted:     pairing.HostedOfDeployment(&d.ObjectMeta),
	}
	c.Name = c.Key
	c.Undialled = cmp.Or(cluster.Halted(Kind, &d.ObjectMeta), undialled(spec, status, c.Input))
	// Hive sets this condition once it has reached the cluster by the new URL.
	if slices.Contains(status.Conditions, condition{hivev1.ActiveAPIURLOverrideCondition, corev1.ConditionTrue}) {
		c.URLOverride = spec.ControlPlaneConfig.APIURLOverride
	}
	if secret != "" {
		c.Address = &cluster.Address{URL: cmp.Or(status.APIURL, c.URLOverride), Field: "the ClusterDeployment's status.apiURL"}
	}
	return c
}

func undialled(spec *spec, status *status, input cluster.Input) observe.Condition {
	switch {
	case !spec.Installed:
		return observe.Condition{State: report.Installing, Reason: "NotInstalled",
			Message: "The cluster will be read once spec.installed is true."}
	case slices.Contains(machinesOff, status.PowerState):
		return cluster.Asleep
	case input.Name == "":
		return observe.Condition{State: report.Misconfigured, Reason: "NoClusterMetadata",
			Message: "spec.clusterMetadata names no admin kubeconfig Secret. Hive does not let an installed cluster gain one, " +
				"so adopt the cluster again with it set, or run the agent with --credentials-secret."}
	}
	return observe.Condition{}
}

// input never names a Secret other than ownSecret, unless that is empty.
func (s *spec) input(ownSecret string) cluster.Input {
	install, assisted := s.ClusterInstallRef, cluster.AgentClusterInstall
	switch {
	case s.Installed:
		return cluster.Input{Kind: cluster.Secret, Name: cmp.Or(ownSecret, s.ClusterMetadata.AdminKubeconfigSecretRef.Name)}
	case s.Provisioning.InstallConfigSecretRef.Name != "" && ownSecret == "":
		return cluster.Input{Kind: cluster.Secret, Name: s.Provisioning.InstallConfigSecretRef.Name}
	case install.Group == assisted.Group && install.Kind == assisted.Kind:
		return cluster.Input{Kind: assisted, Name: install.Name}
	}
	return cluster.Input{}
}
