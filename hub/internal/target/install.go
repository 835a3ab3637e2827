package target

import (
	"encoding/json"
	"errors"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spokewatch/spokewatch/pkg/etcd"
)

// AgentClusterInstall is the kind that describes an assisted install. A hub may lack its CRD.
var AgentClusterInstall = schema.GroupVersionKind{Group: "extensions.hive.openshift.io", Version: "v1beta1", Kind: "AgentClusterInstall"}

// InstallConfigSecret is the name of the Secret that holds the install-config, or "".
func InstallConfigSecret(cd *hivev1.ClusterDeployment) string {
	if cd.Spec.Provisioning == nil || cd.Spec.Provisioning.InstallConfigSecretRef == nil {
		return ""
	}
	return cd.Spec.Provisioning.InstallConfigSecretRef.Name
}

// AssistedInstall is the name of the cluster's AgentClusterInstall, or "".
func AssistedInstall(cd *hivev1.ClusterDeployment) string {
	if ref := cd.Spec.ClusterInstallRef; ref != nil && ref.Group == AgentClusterInstall.Group && ref.Kind == AgentClusterInstall.Kind {
		return ref.Name
	}
	return ""
}

// InstallFromSecret reads the counts of an install-config Secret.
func InstallFromSecret(secret *corev1.Secret) (etcd.Install, error) {
	data, found := secret.Data["install-config.yaml"]
	if !found {
		return etcd.Install{}, errors.New("it has no key install-config.yaml")
	}
	return etcd.ParseInstallConfig(data)
}

// InstallFromAssisted reads the counts of an AgentClusterInstall, given as JSON. Two numbers do
// not warrant a dependency on the assisted installer's modules.
func InstallFromAssisted(data []byte) (etcd.Install, error) {
	var object struct {
		Spec struct {
			ProvisionRequirements struct {
				ControlPlaneAgents int `json:"controlPlaneAgents"`
				ArbiterAgents      int `json:"arbiterAgents"`
			} `json:"provisionRequirements"`
		} `json:"spec"`
	}
	err := json.Unmarshal(data, &object)
	counts := object.Spec.ProvisionRequirements
	if err != nil || counts.ControlPlaneAgents < 1 || counts.ArbiterAgents < 0 {
		return etcd.Install{}, errors.New("spec.provisionRequirements does not count the control-plane agents")
	}
	return etcd.Install{
		ControlPlaneReplicas: counts.ControlPlaneAgents,
		ArbiterReplicas:      counts.ArbiterAgents,
		// The assisted installer adds bootstrapInPlace to the install-config of every single-node cluster.
		BootstrapInPlace: counts.ControlPlaneAgents == 1,
		Delayed:          true,
	}, nil
}
