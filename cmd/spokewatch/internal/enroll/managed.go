package enroll

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/spoke/account"
)

// managedCluster is the part of a ManagedCluster that enrolment reads.
type managedCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClientConfigs []struct {
			URL      string `json:"url"`
			CABundle string `json:"caBundle"`
		} `json:"managedClusterClientConfigs"`
	} `json:"spec"`
}

func (m *managedCluster) address() string {
	if len(m.Spec.ClientConfigs) == 0 {
		return ""
	}
	return m.Spec.ClientConfigs[0].URL
}

// trusting adds the authorities that the agent trusts, since Hive updates no kubeconfig when the API gets a new certificate.
func (m *managedCluster) trusting(options remote.Options) remote.Options {
	options.PublicRoots = true
	if len(m.Spec.ClientConfigs) > 0 {
		bundle, _ := base64.StdEncoding.DecodeString(m.Spec.ClientConfigs[0].CABundle) // Without it, less is trusted.
		options.MoreAuthorities = string(bundle)
	}
	return options
}

func (e *enroller) managedCluster(ctx context.Context, name string) (*managedCluster, error) {
	m := &managedCluster{}
	if err := decode(ctx, e.core.RESTClient().Get().AbsPath("/apis/cluster.open-cluster-management.io/v1/managedclusters", name), m); err != nil {
		return nil, fmt.Errorf("reading its ManagedCluster: %w", err)
	}
	return m, nil
}

// pairedWith returns an empty ManagedCluster if the ClusterDeployment has none that this user may read.
func (e *enroller) pairedWith(ctx context.Context, d *deployment) (*managedCluster, error) {
	name, paired := pairing.ManagedClusterOf(types.NamespacedName{Namespace: d.Namespace, Name: d.Name})
	if !paired {
		return &managedCluster{}, nil
	}
	m, err := e.managedCluster(ctx, name)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return &managedCluster{}, nil
	}
	return m, err
}

// addOnObject is one of the two objects by which Open Cluster Management's add-ons keep an account on a spoke.
type addOnObject[Spec any] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec `json:"spec"`
}

type accountSpec struct {
	Rotation struct {
		Validity string `json:"validity,omitempty"`
	} `json:"rotation"`
}

var (
	accountKind    = metav1.TypeMeta{APIVersion: "authentication.open-cluster-management.io/v1beta1", Kind: "ManagedServiceAccount"}
	permissionKind = metav1.TypeMeta{APIVersion: "rbac.open-cluster-management.io/v1alpha1", Kind: "ClusterPermission"}
)

func newAddOnObject[Spec any](kind metav1.TypeMeta, namespace, name string, spec Spec) addOnObject[Spec] {
	return addOnObject[Spec]{kind, metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{pairing.ManagerLabel: pairing.Enroll}}, spec}
}

func (o addOnObject[Spec]) String() string { return o.Kind + " " + o.Name }

func (o addOnObject[Spec]) at(request *rest.Request) *rest.Request {
	return request.AbsPath("/apis", o.APIVersion).Namespace(o.Namespace).Resource(strings.ToLower(o.Kind) + "s").Name(o.Name)
}

// find returns nil if the hub has no such object.
func (o addOnObject[Spec]) find(ctx context.Context, hub rest.Interface) (*addOnObject[Spec], error) {
	found := &addOnObject[Spec]{}
	if err := decode(ctx, o.at(hub.Get()), found); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", o, err)
	}
	return found, nil
}

func (o addOnObject[Spec]) apply(ctx context.Context, hub rest.Interface, dryRun bool) error {
	body, err := json.Marshal(o)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", o, err)
	}
	request := o.at(hub.Patch(types.ApplyYAMLPatchType)).Param("fieldManager", pairing.Enroll).Param("force", "true").Body(body)
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	if err := request.Do(ctx).Error(); apierrors.IsNotFound(err) {
		return skip("the hub has not made its namespace yet")
	} else if err != nil {
		return fmt.Errorf("applying %s: %w", o, err)
	}
	return nil
}

// discard deletes the object if enroll made it, and reports whether it had.
func (o addOnObject[Spec]) discard(ctx context.Context, hub rest.Interface, dryRun bool) (existed bool, err error) {
	found, err := o.find(ctx, hub)
	if found == nil || found.Labels[pairing.ManagerLabel] != pairing.Enroll {
		return false, err
	}
	if dryRun {
		return true, nil
	}
	if err := o.at(hub.Delete()).Do(ctx).Error(); err != nil && !apierrors.IsNotFound(err) {
		return true, fmt.Errorf("deleting %s: %w", o, err)
	}
	return true, nil
}

// findAddOns asks discovery, since a request for an object cannot tell a missing API from a missing right or object.
func (e *enroller) findAddOns(ctx context.Context) error {
	for _, kind := range []metav1.TypeMeta{accountKind, permissionKind} {
		if err := e.core.RESTClient().Get().AbsPath("/apis", kind.APIVersion).Do(ctx).Error(); apierrors.IsNotFound(err) {
			return skip("it has no ClusterDeployment, and the hub has no " + kind.Kind + " API, so its Secret must be made by hand")
		} else if err != nil {
			return fmt.Errorf("looking for the %s API: %w", kind.Kind, err)
		}
	}
	return nil
}

func (e *enroller) addOnObjects(cluster string) (addOnObject[accountSpec], addOnObject[account.Permission]) {
	var spec accountSpec
	spec.Rotation.Validity = e.Duration.String()
	name := e.Secret.For(cluster)
	return newAddOnObject(accountKind, cluster, name, spec), newAddOnObject(permissionKind, cluster, account.PermissionName, account.PermissionFor(name))
}

// handleManaged never dials the cluster: the add-ons make the account there, and bring its token to the hub.
func (e *enroller) handleManaged(ctx context.Context, name string) (string, error) {
	m, err := e.managedCluster(ctx, name)
	if err == nil {
		err = cmp.Or(e.optedOut(m.Annotations), e.addOns())
	}
	switch {
	case err != nil:
		return "", err
	case e.Remove:
		lost, err := e.discardAddOnObjects(ctx, name)
		return e.describeLoss(lost), err
	case m.DeletionTimestamp != nil:
		return "", skip("it is being deleted")
	}
	// The add-on would overwrite any Secret of that name.
	secret, err := e.secret(ctx, name, e.Secret.For(name))
	if err != nil {
		return "", err
	}
	if secret != nil && pairing.KeeperOf(&secret.ObjectMeta) == pairing.SomeoneElse {
		return "", skip("its Secret " + secret.Name + " was not made by enroll, and is left as it is")
	}
	return e.enrollManaged(ctx, name)
}

func (e *enroller) enrollManaged(ctx context.Context, name string) (string, error) {
	hub := e.core.RESTClient()
	serviceAccount, permission := e.addOnObjects(name)
	hadAccount, accountErr := serviceAccount.find(ctx, hub)
	hadPermission, permissionErr := permission.find(ctx, hub)
	if err := cmp.Or(accountErr, permissionErr); err != nil {
		return "", err
	}
	permitted := hadPermission != nil && equality.Semantic.DeepEqual(hadPermission.Spec, permission.Spec)
	if e.IfNeeded && permitted && hadAccount != nil {
		return "", errNoNeed
	}
	// The rights come first, so that the token can read as soon as it arrives.
	if err := permission.apply(ctx, hub, e.DryRun); err != nil {
		return "", err
	}
	// An account that someone else has made keeps its own rotation.
	if hadAccount == nil || !e.IfNeeded && hadAccount.Labels[pairing.ManagerLabel] == pairing.Enroll {
		if err := serviceAccount.apply(ctx, hub, e.DryRun); err != nil {
			return "", err
		}
	}
	outcome := fmt.Sprintf("enrolled, with %s and %s", serviceAccount, permission)
	if e.DryRun {
		outcome = "would be " + outcome
	}
	return outcome, nil
}

// keepManaged is for a ClusterDeployment whose Secret a ManagedServiceAccount keeps, as when an
// imported cluster is adopted. Its ClusterPermission still has to follow each release.
func (e *enroller) keepManaged(ctx context.Context, d *deployment, m *managedCluster) (string, error) {
	if m.Name != "" && e.addOns() == nil {
		_, permission := e.addOnObjects(m.Name)
		if found, err := permission.find(ctx, e.core.RESTClient()); found != nil {
			return e.enrollManaged(ctx, m.Name)
		} else if err != nil && !apierrors.IsForbidden(err) {
			return "", err
		}
	}
	return "", skip("a ManagedServiceAccount keeps its Secret " + e.Secret.For(d.Name))
}

// discardAddOnObjects names those that it has found to delete.
func (e *enroller) discardAddOnObjects(ctx context.Context, name string) (lost []string, err error) {
	serviceAccount, permission := e.addOnObjects(name)
	hadAccount, accountErr := serviceAccount.discard(ctx, e.core.RESTClient(), e.DryRun)
	if hadAccount {
		lost = append(lost, serviceAccount.String())
	}
	hadPermission, permissionErr := permission.discard(ctx, e.core.RESTClient(), e.DryRun)
	if hadPermission {
		lost = append(lost, permission.String())
	}
	return lost, cmp.Or(accountErr, permissionErr)
}
