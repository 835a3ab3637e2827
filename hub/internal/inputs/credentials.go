package inputs

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Hive rebuilds key kubeconfig from key raw-kubeconfig, and so undoes a repair of the first alone.
const repairAdminSecret = "Store the admin kubeconfig under both kubeconfig and raw-kubeconfig."

func (r *Reader) loadCredentials(ctx context.Context, c *cluster.Cluster) (loaded, error) {
	switch secret, err := r.secret(ctx, c); {
	case apierrors.IsNotFound(err) && c.Address != nil:
		return loaded{Access: misconfigured("SecretMissing",
			"Secret %.253q was not found in namespace %s. %s", c.Input.Name, c.Name.Namespace, howToEnroll(c))}, nil
	case apierrors.IsNotFound(err):
		return loaded{Access: misconfigured("SecretMissing",
			"Secret %.253q was not found in the ClusterDeployment's namespace. Create it under that name, since Hive does not let adminKubeconfigSecretRef change.", c.Input.Name)}, nil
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
	options := r.Endpoint
	options.URLOverride, options.IPOverride = c.URLOverride, c.IPOverride
	if c.Address != nil {
		options.MoreAuthorities, options.PublicRoots, options.Renewal = c.Address.Authorities, true, howToRenew(secret, c)
	}
	if c.IsManagedCluster() {
		options.ClusterName = c.Name.Name
	} else {
		options.ClusterProxy = remote.ClusterProxy{}
	}
	kubeconfig := secret.Data["kubeconfig"]
	switch {
	case len(kubeconfig) == 0 && c.Address != nil:
		return accessByToken(secret, c.Address, options)
	case len(kubeconfig) == 0:
		return misconfigured("KubeconfigMissing", "Secret %s has no key kubeconfig, or it is empty. %s", secret.Name, repairAdminSecret)
	}
	endpoint, err := remote.ParseKubeconfig(kubeconfig, options)
	switch {
	case err == nil:
		return Access{Endpoint: endpoint}
	case c.Address == nil:
		return misconfigured("KubeconfigInvalid", "Secret %s cannot be used: %s. %s", secret.Name, err, repairAdminSecret)
	}
	return misconfigured("KubeconfigInvalid", "Secret %s cannot be used: %s.", secret.Name, err)
}

// howToEnroll covers the installs with the enroller and without, which the agent cannot tell apart.
func howToEnroll(c *cluster.Cluster) string {
	advice := fmt.Sprintf("Run spokewatch enroll %s -n %s. Where CronJob spokewatch-enroller is installed, it does that within 10 min, or its log says why not.", c.Name.Name, c.Name.Namespace)
	if c.IsManagedCluster() {
		advice += " The Secret then comes from a ManagedServiceAccount, whose status tells of any delay."
	}
	return advice
}

func howToRenew(secret *corev1.Secret, c *cluster.Cluster) string {
	const cause = "They may have expired or been revoked. "
	switch pairing.KeeperOf(&secret.ObjectMeta) {
	case pairing.EnrollCommand:
		return cause + howToEnroll(c)
	case pairing.ManagedServiceAccount:
		return cause + "ManagedServiceAccount " + secret.Name + " should renew them: look at its status, and at its add-on on the cluster."
	}
	return cause + "Put new ones in Secret " + secret.Name + ", or delete it so that spokewatch enroll can make it."
}

// accessByToken reads a Secret as a ManagedServiceAccount writes it.
func accessByToken(secret *corev1.Secret, address *cluster.Address, options remote.Options) Access {
	token := secret.Data[corev1.ServiceAccountTokenKey]
	switch {
	case len(token) == 0:
		return misconfigured("KubeconfigMissing", "Secret %s has neither key kubeconfig nor key token, or they are empty. Store one of them there.", secret.Name)
	case address.URL == "" && options.ClusterProxy.URL == "":
		return misconfigured("NoAddress", "Secret %s holds only a token, and %s gives no address. Set one there, or store a kubeconfig in the Secret.", secret.Name, address.Field)
	}
	endpoint, err := remote.ParseToken(address.URL, token, secret.Data[corev1.ServiceAccountRootCAKey], options)
	if err != nil {
		return misconfigured("TokenInvalid", "Secret %s cannot be used with %s: %s.", secret.Name, address.Field, err)
	}
	return Access{Endpoint: endpoint}
}

// Shared is the Access of a cluster whose Secret would be another's too.
func Shared(c *cluster.Cluster) Access {
	return misconfigured("SecretShared",
		"Namespace %s has more than one cluster, and they would share Secret %s. Put {name} in --credentials-secret, or give each a namespace.", c.Name.Namespace, c.Input.Name)
}

func misconfigured(reason, format string, args ...any) Access {
	return Access{Condition: observe.Condition{State: report.Misconfigured, Reason: reason, Message: fmt.Sprintf(format, args...)}}
}
