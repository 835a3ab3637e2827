package inputs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/quorum"
)

// settings are an install's counts, or the reason that they are invalid.
type settings struct {
	install quorum.Install
	invalid error
	version string
}

func (r *Reader) loadInstall(ctx context.Context, c *cluster.Cluster) (loaded, error) {
	read := r.readInstallConfig
	if c.Input.Kind == cluster.AgentClusterInstall {
		read = r.readAssistedInstall
	}
	found, err := read(ctx, c)
	result := loaded{Access: Access{Condition: c.Undialled}, version: found.version}
	var cause string
	switch {
	case apierrors.IsNotFound(err):
		cause = "it was not found"
	case apierrors.IsForbidden(err):
		cause, result.poll = "the agent is forbidden to read it", true
	case err != nil:
		return loaded{}, err
	case found.invalid != nil:
		cause = found.invalid.Error()
	default:
		result.Install = new(quorum.DecideInstall(found.install))
		return result, nil
	}
	result.Condition.Message += fmt.Sprintf(" The etcd strategy cannot be read from the install-config in %s %.253q: %s.", c.Input.Kind.Kind, c.Input.Name, cause)
	return result, nil
}

func (r *Reader) readInstallConfig(ctx context.Context, c *cluster.Cluster) (settings, error) {
	secret, err := r.secret(ctx, c)
	if err != nil {
		return settings{}, err
	}
	install, invalid := installFromSecret(secret)
	return settings{install, invalid, secret.ResourceVersion}, nil
}

func (r *Reader) readAssistedInstall(ctx context.Context, c *cluster.Cluster) (settings, error) {
	if err := checkName(c.Input); err != nil {
		return settings{}, err
	}
	kind := c.Input.Kind
	data, err := r.Client.Get().AbsPath("/apis", kind.Group, kind.Version).
		Namespace(c.Name.Namespace).Resource("agentclusterinstalls").Name(c.Input.Name).DoRaw(ctx)
	var object metav1.PartialObjectMetadata
	if err == nil {
		err = json.Unmarshal(data, &object)
	}
	if err != nil {
		return settings{}, fmt.Errorf("getting %s %s: %w", kind.Kind, c.Input.Name, err)
	}
	install, invalid := installFromAssisted(data)
	return settings{install, invalid, object.ResourceVersion}, nil
}

func installFromSecret(secret *corev1.Secret) (quorum.Install, error) {
	data, found := secret.Data["install-config.yaml"]
	if !found {
		return quorum.Install{}, errors.New("it has no key install-config.yaml")
	}
	return quorum.ParseInstallConfig(data)
}

// installFromAssisted reads the counts of an AgentClusterInstall, given as JSON. Two numbers do
// not warrant a dependency on the assisted installer's modules.
func installFromAssisted(data []byte) (quorum.Install, error) {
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
		return quorum.Install{}, errors.New("spec.provisionRequirements does not count the control-plane agents")
	}
	return quorum.Install{
		ControlPlaneReplicas: counts.ControlPlaneAgents,
		ArbiterReplicas:      counts.ArbiterAgents,
		// The assisted installer adds bootstrapInPlace to the install-config of every single-node cluster.
		BootstrapInPlace: counts.ControlPlaneAgents == 1,
		Delayed:          true,
	}, nil
}
