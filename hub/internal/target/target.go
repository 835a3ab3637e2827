// Package target turns a ClusterDeployment into an endpoint, or into the reason not to dial it.
package target

import (
	"fmt"
	"slices"
	"strconv"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"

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

// Undialled returns the state of a cluster that must not be dialled, and false for any other.
func Undialled(cd *hivev1.ClusterDeployment) (spoke.Condition, bool) {
	switch {
	case isTrue(cd.Annotations[wellknown.HiveReconcilePause]):
		return spoke.Condition{State: report.Paused, Reason: "ReconcilePaused",
			Message: "The cluster is not read while annotation " + wellknown.HiveReconcilePause + " is true. Remove it to resume."}, true
	case isTrue(cd.Annotations[wellknown.HiveFakeCluster]):
		return spoke.Condition{State: report.Fake, Reason: "FakeCluster",
			Message: "Annotation " + wellknown.HiveFakeCluster + " is true, so there is no cluster to read."}, true
	case !cd.Spec.Installed:
		return spoke.Condition{State: report.Installing, Reason: "NotInstalled",
			Message: "The cluster will be read once spec.installed is true."}, true
	case slices.Contains(machinesOff, cd.Status.PowerState):
		// One text for all five, so that going to sleep and waking cost a write each.
		return spoke.Condition{State: report.Hibernating, Reason: "Hibernating",
			Message: "The cluster's machines are off, stopping or starting. It will be read when they are up."}, true
	case KubeconfigSecret(cd) == "":
		return misconfigured("NoClusterMetadata", "spec.clusterMetadata names no admin kubeconfig Secret. Set its adminKubeconfigSecretRef."), true
	}
	return spoke.Condition{}, false
}

func isTrue(value string) bool {
	parsed, err := strconv.ParseBool(value)
	return err == nil && parsed
}

func misconfigured(reason, message string) spoke.Condition {
	return spoke.Condition{State: report.Misconfigured, Reason: reason, Message: message}
}

// KubeconfigSecret is the name of the admin kubeconfig Secret, or "".
func KubeconfigSecret(cd *hivev1.ClusterDeployment) string {
	if cd.Spec.ClusterMetadata == nil {
		return ""
	}
	return cd.Spec.ClusterMetadata.AdminKubeconfigSecretRef.Name
}

// WithOverrides adds the cluster's address overrides to the agent's own options.
func WithOverrides(options spoke.EndpointOptions, cd *hivev1.ClusterDeployment) spoke.EndpointOptions {
	options.IPOverride = cd.Spec.ControlPlaneConfig.APIServerIPOverride
	for _, condition := range cd.Status.Conditions {
		// Hive sets this once it has reached the cluster by the new URL.
		if condition.Type == hivev1.ActiveAPIURLOverrideCondition && condition.Status == corev1.ConditionTrue {
			options.URLOverride = cd.Spec.ControlPlaneConfig.APIURLOverride
		}
	}
	return options
}

// Target has an Endpoint, or else the Condition that says why not.
type Target struct {
	Endpoint  *spoke.Endpoint
	Condition spoke.Condition
}

// FromSecret reads the admin kubeconfig Secret.
func FromSecret(secret *corev1.Secret, options spoke.EndpointOptions) Target {
	kubeconfig := secret.Data["kubeconfig"]
	if len(kubeconfig) == 0 {
		return Target{Condition: misconfigured("KubeconfigMissing",
			fmt.Sprintf("Secret %s has no key kubeconfig, or it is empty. Store the admin kubeconfig there.", secret.Name))}
	}
	endpoint, err := spoke.NewEndpoint(kubeconfig, options)
	if err != nil {
		return Target{Condition: misconfigured("KubeconfigInvalid", fmt.Sprintf("Secret %s cannot be used: %s.", secret.Name, err))}
	}
	return Target{Endpoint: endpoint}
}

// SecretMissing is the Target of a cluster whose Secret does not exist.
func SecretMissing(name string) Target {
	return Target{Condition: misconfigured("SecretMissing",
		fmt.Sprintf("Secret %.253q was not found in the ClusterDeployment's namespace. Create it, or correct adminKubeconfigSecretRef.", name))}
}

// SecretForbidden is the Target of a cluster whose Secret the agent may not read.
func SecretForbidden(name string) Target {
	return Target{Condition: misconfigured("SecretForbidden",
		fmt.Sprintf("The agent is forbidden to read Secret %s. Let its service account get Secrets in this namespace.", name))}
}
