package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
)

// checkHub turns what would be an endless wait for a cache into one sentence.
func checkHub(ctx context.Context, config *rest.Config, options Options) error {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("creating a client for the hub: %w", err)
	}
	apis, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return fmt.Errorf("creating a client for the hub: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	check := func(resource schema.GroupVersionResource, namespace, ifMissing string) error {
		_, err := client.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: 1})
		if apierrors.IsForbidden(err) {
			// RBAC also forbids what does not exist, and anyone may ask what does.
			if served, askErr := discovery.IsResourceEnabled(apis, resource); served || askErr != nil {
				return fmt.Errorf("the agent lacks a permission that the manifests in config/ grant: %w", err)
			}
		}
		switch {
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			return errors.New(ifMissing)
		case err != nil:
			return fmt.Errorf("cannot read the hub: %w", err)
		}
		return nil
	}
	err = check(hive.Resource, options.Namespace,
		"this cluster has no ClusterDeployment CRD, so it is not a Hive hub; install Hive, or choose another --kubeconfig or --context")
	if err == nil {
		err = check(corev1.SchemeGroupVersion.WithResource("secrets"), options.Namespace, "this server has no Secrets, so it is not a Kubernetes API server")
	}
	if err == nil && options.MirrorManagedClusters {
		err = check(ocm.Resource, "",
			"--mirror-managed-clusters needs the ManagedCluster CRD, which this hub lacks; install Open Cluster Management, or drop the flag")
	}
	return err
}
