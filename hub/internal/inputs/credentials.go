package inputs

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/spoke"
)

func (r *Reader) loadCredentials(ctx context.Context, c *cluster.Cluster) (loaded, error) {
	switch secret, err := r.secret(ctx, c); {
	case apierrors.IsNotFound(err):
		return loaded{Access: misconfigured("SecretMissing",
			"Secret %.253q was not found in the ClusterDeployment's namespace. Create it, or correct adminKubeconfigSecretRef.", c.Input.Name)}, nil
	case apierrors.IsForbidden(err):
		return loaded{poll: true, Access: misconfigured("SecretForbidden",
			"The agent is forbidden to read Secret %s. Let its service account get Secrets in this namespace.", c.Input.Name)}, nil
	case err != nil:
		return loaded{}, err
	default:
		return loaded{Access: r.accessBy(secret, c), version: secret.ResourceVersion}, nil
	}
}

func (r *Reader) accessBy(secret *corev1.Secret, c *cluster.Cluster) Access {
	kubeconfig := secret.Data["kubeconfig"]
	if len(kubeconfig) == 0 {
		return misconfigured("KubeconfigMissing", "Secret %s has no key kubeconfig, or it is empty. Store the admin kubeconfig there.", secret.Name)
	}
	options := r.Endpoint
	options.URLOverride, options.IPOverride = c.URLOverride, c.IPOverride
	endpoint, err := spoke.NewEndpoint(kubeconfig, options)
	if err != nil {
		return misconfigured("KubeconfigInvalid", "Secret %s cannot be used: %s.", secret.Name, err)
	}
	return Access{Endpoint: endpoint}
}

func misconfigured(reason, format string, args ...any) Access {
	return Access{Condition: spoke.Condition{State: report.Misconfigured, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}
