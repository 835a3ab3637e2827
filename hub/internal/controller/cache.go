package controller

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
)

// CacheOptions keep only what the controller reads. Secrets are cached as a name and a version,
// since even their annotations can hold their data.
func CacheOptions(namespace string, selector labels.Selector, owns func(types.NamespacedName) bool) cache.Options {
	options := cache.Options{
		// A stray typed Get would otherwise start caching every Secret on the hub.
		ReaderFailOnMissingInformer: true,
		// Nothing here changes an object that it has read.
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultTransform: func(object any) (any, error) {
			switch object := object.(type) {
			case *hive.Deployment:
				return object.Trim(owns(client.ObjectKeyFromObject(object))), nil
			case *metav1.PartialObjectMetadata:
				trimmed := &metav1.PartialObjectMetadata{TypeMeta: object.TypeMeta, ObjectMeta: cluster.Identity(&object.ObjectMeta)}
				trimmed.Labels = cluster.AgentLabels(object.Labels)
				return trimmed, nil
			}
			return object, nil
		},
		ByObject: map[client.Object]cache.ByObject{
			&hive.Deployment{}: {Label: selector},
			// OpenShift makes several of these in every namespace.
			&corev1.Secret{}: {Field: fields.AndSelectors(
				fields.OneTermNotEqualSelector("type", string(corev1.SecretTypeServiceAccountToken)),
				fields.OneTermNotEqualSelector("type", string(corev1.SecretTypeDockercfg)),
			)},
		},
	}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return options
}
