package controller

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
)

// CacheOptions keep only what the controller reads. Secrets are cached as a name and a version,
// since even their annotations can hold their data.
func (o *Options) CacheOptions() cache.Options {
	// OpenShift makes several of these in every namespace.
	secrets := fields.AndSelectors(
		fields.OneTermNotEqualSelector("type", string(corev1.SecretTypeServiceAccountToken)),
		fields.OneTermNotEqualSelector("type", string(corev1.SecretTypeDockercfg)),
	)
	if o.Secret.Fixed() {
		// RBAC that names one Secret allows only a list that names it too.
		secrets = fields.OneTermEqualSelector(metav1.ObjectNameField, string(o.Secret))
	}
	options := cache.Options{
		// A stray typed Get would otherwise start caching every Secret on the hub.
		ReaderFailOnMissingInformer: true,
		// Nothing here changes an object that it has read.
		DefaultUnsafeDisableDeepCopy: new(true),
		NewInformer:                  o.Relist.NewInformer,
		DefaultTransform: func(object any) (any, error) {
			switch object := object.(type) {
			case *hive.Deployment:
				return object.Trim(o.Scope, o.Secret), nil
			case *ocm.ManagedCluster:
				return object.Trim(o.Scope, o.Secret), nil
			case *metav1.PartialObjectMetadata:
				return &metav1.PartialObjectMetadata{TypeMeta: object.TypeMeta, ObjectMeta: cluster.Identity(&object.ObjectMeta)}, nil
			}
			return object, nil
		},
		ByObject: map[client.Object]cache.ByObject{&corev1.Secret{}: {Field: secrets}},
	}
	// Otherwise a ClusterDeployment outside the selector still matters: it has a ManagedCluster, or shares a Secret.
	if !o.watchesManagedClusters() && !o.Secret.Fixed() {
		options.ByObject[&hive.Deployment{}] = cache.ByObject{Label: o.Scope.Selector}
	}
	if o.Scope.Namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{o.Scope.Namespace: {}}
	}
	return options
}
