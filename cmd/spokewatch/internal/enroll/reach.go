package enroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/spoke/account"
)

// Access is how a command reaches a cluster with credentials that are kept on the hub.
type Access struct {
	*remote.Endpoint
	// CheckIdentity fails for the id of another cluster than the one that was asked for.
	CheckIdentity func(id string) error
}

// Reach reads a cluster's credentials with the caller's rights. Unless a Secret is named, it takes Hive's
// admin kubeconfig, and failing that the Secret that enroll stores by default. It takes the address, the
// authorities and the proxy that the agent would.
func Reach(ctx context.Context, config *rest.Config, cluster inventory.Object, name pairing.SecretName, options remote.Options) (Access, error) {
	config = rest.CopyConfig(config)
	config.Timeout = cmp.Or(config.Timeout, time.Minute)
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return Access{}, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	e := &enroller{core: core}
	names := []string{cmp.Or(name, account.Name).For(cluster.Name)}
	d := &deployment{}
	d.Annotations = cluster.Annotations
	var m *managedCluster
	if cluster.Kind == inventory.ClusterDeployment {
		if d, err = e.deployment(ctx, cluster); err != nil {
			return Access{}, err
		}
		if err := d.leftAlone(false); err != nil {
			return Access{}, err
		}
		if admin := d.Spec.ClusterMetadata.AdminKubeconfigSecretRef.Name; name == "" && admin != "" {
			names = append([]string{admin}, names...)
		}
		options.ClusterProxy = remote.ClusterProxy{}
		m, err = e.pairedWith(ctx, d)
	} else {
		options.ClusterName = cluster.Name
		m, err = e.managedCluster(ctx, cluster.Name)
	}
	if err != nil {
		return Access{}, err
	}
	options = m.trusting(d.withOverrides(options))
	secret, err := e.firstSecret(ctx, cluster.Namespace, names)
	if err != nil {
		return Access{}, err
	}
	endpoint, err := endpointOf(secret, cmp.Or(d.Status.APIURL, options.URLOverride, m.address()), options)
	if err != nil {
		return Access{}, fmt.Errorf("its Secret %s cannot be used: %w", secret.Name, err)
	}
	return Access{endpoint, d.checkIdentity}, nil
}

// firstSecret passes over Secrets that are missing or forbidden. If all are, it says what was wrong with the first.
func (e *enroller) firstSecret(ctx context.Context, namespace string, names []string) (*corev1.Secret, error) {
	var first error
	for _, name := range names {
		secret, err := e.secret(ctx, namespace, name)
		if secret != nil || err != nil && !apierrors.IsForbidden(err) {
			return secret, err
		}
		first = cmp.Or(first, err, fmt.Errorf("its Secret %s was not found; name another with --credentials-secret", name))
	}
	return nil, first
}

// endpointOf takes a kubeconfig, or a token as a ManagedServiceAccount stores it.
func endpointOf(secret *corev1.Secret, address string, options remote.Options) (*remote.Endpoint, error) {
	switch kubeconfig, token := secret.Data[kubeconfigKey], secret.Data[corev1.ServiceAccountTokenKey]; {
	case len(kubeconfig) > 0:
		return remote.ParseKubeconfig(kubeconfig, options)
	case len(token) == 0:
		return nil, errors.New("it has neither key kubeconfig nor key token")
	case address == "" && options.ClusterProxy.URL == "":
		return nil, errors.New("it holds only a token, and the hub has no address for the cluster; an imported one may be reached with --cluster-proxy")
	default:
		return remote.ParseToken(address, token, secret.Data[corev1.ServiceAccountRootCAKey], options)
	}
}
