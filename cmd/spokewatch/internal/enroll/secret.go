package enroll

import (
	"context"
	"fmt"
	"slices"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	metav1apply "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/pairing"
)

const (
	kubeconfigKey = "kubeconfig"
	// Advanced Cluster Management backs up a Secret that has this label, whatever its value.
	backupLabel = "cluster.open-cluster-management.io/backup"
)

// secret returns nil for one that does not exist.
func (e *enroller) secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	secret, err := e.core.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s on the hub: %w", name, err)
	}
	return secret, nil
}

// isAsStored is false after a restore, which gives the ClusterDeployment a new UID.
func isAsStored(secret *corev1.Secret, d *deployment) bool {
	_, backedUp := secret.Labels[backupLabel]
	return backedUp && slices.ContainsFunc(secret.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == d.UID })
}

// checkSecretIsUnshared fails if the Secret would also be another cluster's.
func (e *enroller) checkSecretIsUnshared(ctx context.Context, d *deployment) error {
	if !e.Secret.Fixed() {
		return nil
	}
	// Clusters that are not selected count too.
	neighbours, err := e.hub.List(ctx, inventory.Selection{Namespace: d.Namespace})
	if err == nil && len(neighbours) > 1 {
		err = fmt.Errorf("%s in namespace %s would share Secret %s. Put {name} in --credentials-secret, here and for the agent",
			terminal.Count(len(neighbours), "cluster"), d.Namespace, e.Secret)
	}
	return err
}

// store makes the ClusterDeployment the owner, so that the Secret goes with it, and can never lead a
// later cluster in that namespace to this one.
func (e *enroller) store(ctx context.Context, d *deployment, kubeconfig []byte, dryRun bool) error {
	owner := metav1apply.OwnerReference().WithAPIVersion(hivev1.SchemeGroupVersion.String()).WithKind("ClusterDeployment").WithName(d.Name).WithUID(d.UID)
	secret := corev1apply.Secret(e.Secret.For(d.Name), d.Namespace).
		WithLabels(map[string]string{pairing.ManagerLabel: pairing.Enroll, backupLabel: "spokewatch"}).
		WithOwnerReferences(owner).
		WithData(map[string][]byte{kubeconfigKey: kubeconfig})
	options := metav1.ApplyOptions{FieldManager: pairing.Enroll, Force: true}
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	if _, err := e.core.Secrets(d.Namespace).Apply(ctx, secret, options); err != nil {
		return fmt.Errorf("storing Secret %s on the hub: %w", *secret.Name, err)
	}
	return nil
}

// discard deletes the cluster's Secret if enroll made it for that cluster, and reports whether it had.
func (e *enroller) discard(ctx context.Context, d *deployment) (existed bool, err error) {
	secret, err := e.secret(ctx, d.Namespace, e.Secret.For(d.Name))
	if secret == nil || pairing.KeeperOf(&secret.ObjectMeta) != pairing.EnrollCommand ||
		slices.ContainsFunc(secret.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "ClusterDeployment" && o.Name != d.Name }) {
		return false, err
	}
	if e.DryRun {
		return true, nil
	}
	err = e.core.Secrets(d.Namespace).Delete(ctx, secret.Name, *metav1.NewPreconditionDeleteOptions(string(secret.UID)))
	if err != nil && !apierrors.IsNotFound(err) {
		return true, fmt.Errorf("deleting Secret %s on the hub: %w", secret.Name, err)
	}
	return true, nil
}
