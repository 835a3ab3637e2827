package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
)

var errNoHive = errors.New("this cluster has no ClusterDeployment CRD, so it is not a Hive hub; install Hive, or choose another --kubeconfig or --context")

// checkHub turns what would be an endless wait for a cache into one sentence.
func checkHub(ctx context.Context, config *rest.Config, options Options) (hasHive bool, err error) {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return false, fmt.Errorf("creating a client for the hub: %w", err)
	}
	apis, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return false, fmt.Errorf("creating a client for the hub: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	check := func(resource schema.GroupVersionResource, namespace, only string, ifMissing error) error {
		_, err := client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1, FieldSelector: only})
		if apierrors.IsForbidden(err) {
			// RBAC also forbids what does not exist, and anyone may ask what does.
			if served, askErr := discovery.IsResourceEnabled(apis, resource); served || askErr != nil {
				return fmt.Errorf("the agent lacks a permission that the manifests in config/ grant: %w", err)
			}
		}
		switch {
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			return ifMissing
		case err != nil:
			return fmt.Errorf("cannot read the hub: %w", err)
		}
		return nil
	}
	err = check(hive.Resource, options.Namespace, "", errNoHive)
	if hasHive = err == nil; options.ManagedClusters && errors.Is(err, errNoHive) {
		err = nil
	}
	if err == nil {
		var only string
		if cluster.SecretName(options.CredentialsSecret).Fixed() {
			only = fields.OneTermEqualSelector(metav1.ObjectNameField, options.CredentialsSecret).String()
		}
		err = check(corev1.SchemeGroupVersion.WithResource("secrets"), options.Namespace, only,
			errors.New("this server has no Secrets, so it is not a Kubernetes API server"))
	}
	if err == nil && (options.MirrorManagedClusters || options.ManagedClusters) {
		flag := "--mirror-managed-clusters"
		if options.ManagedClusters {
			flag = "--managed-clusters"
		}
		err = check(ocm.Resource, "", "",
			errors.New(flag+" needs the ManagedCluster CRD, which this hub lacks; install Open Cluster Management, or drop the flag"))
	}
	return hasHive, err
}
