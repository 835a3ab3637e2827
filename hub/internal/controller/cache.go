package controller

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unique"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/target"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// A cached ClusterDeployment carries these in place of other writers' annotations, which can be
// large. No real key has a space in it.
const (
	othersDigestKey = "digest of others"
	othersSizeKey   = "size of others"
)

var dontWaitForSync = cache.BlockUntilSynced(false)

// CacheOptions keep only what the controller reads. Secrets are cached as a name and a version:
// even their annotations can hold their data.
func CacheOptions(namespace string, selector labels.Selector, owns func(types.NamespacedName) bool) cache.Options {
	options := cache.Options{
		// A stray typed Get would otherwise start caching every Secret on the hub.
		ReaderFailOnMissingInformer: true,
		// Nothing here changes an object that it has read.
		DefaultUnsafeDisableDeepCopy: new(true),
		DefaultTransform: func(object any) (any, error) {
			switch object := object.(type) {
			case *hivev1.ClusterDeployment:
				if !owns(client.ObjectKeyFromObject(object)) {
					return &hivev1.ClusterDeployment{ObjectMeta: identityOf(&object.ObjectMeta)}, nil
				}
				return trimClusterDeployment(object), nil
			case *metav1.PartialObjectMetadata:
				trimmed := &metav1.PartialObjectMetadata{TypeMeta: object.TypeMeta, ObjectMeta: identityOf(&object.ObjectMeta)}
				trimmed.Labels = agentLabels(object.Labels)
				return trimmed, nil
			}
			return object, nil
		},
		ByObject: map[client.Object]cache.ByObject{
			&hivev1.ClusterDeployment{}: {Label: selector},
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

func identityOf(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID,
		ResourceVersion: meta.ResourceVersion, DeletionTimestamp: meta.DeletionTimestamp,
	}
}

func agentLabels(all map[string]string) map[string]string {
	var ours map[string]string
	for key, value := range all {
		if !wellknown.IsAgentLabel(key) {
			continue
		}
		if ours == nil {
			ours = map[string]string{}
		}
		// A fleet has few distinct labels, so clusters share the strings.
		ours[unique.Make(key).Value()] = unique.Make(value).Value()
	}
	return ours
}

func trimClusterDeployment(cd *hivev1.ClusterDeployment) *hivev1.ClusterDeployment {
	if _, trimmed := cd.Annotations[othersDigestKey]; trimmed {
		return cd
	}
	out := &hivev1.ClusterDeployment{ObjectMeta: identityOf(&cd.ObjectMeta)}
	out.Labels, out.Annotations = agentLabels(cd.Labels), trimAnnotations(cd.Annotations)
	out.Spec.Installed = cd.Spec.Installed
	out.Spec.ControlPlaneConfig.APIURLOverride = cd.Spec.ControlPlaneConfig.APIURLOverride
	out.Spec.ControlPlaneConfig.APIServerIPOverride = cd.Spec.ControlPlaneConfig.APIServerIPOverride
	if name := target.KubeconfigSecret(cd); name != "" {
		out.Spec.ClusterMetadata = &hivev1.ClusterMetadata{AdminKubeconfigSecretRef: corev1.LocalObjectReference{Name: name}}
	}
	if !cd.Spec.Installed {
		out.Spec.ClusterInstallRef = cd.Spec.ClusterInstallRef
		if name := target.InstallConfigSecret(cd); name != "" {
			out.Spec.Provisioning = &hivev1.Provisioning{InstallConfigSecretRef: &corev1.LocalObjectReference{Name: name}}
		}
	}
	out.Status.PowerState = cd.Status.PowerState
	for _, condition := range cd.Status.Conditions {
		if condition.Type == hivev1.ActiveAPIURLOverrideCondition && condition.Status == corev1.ConditionTrue {
			out.Status.Conditions = []hivev1.ClusterDeploymentCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return out
}

func trimAnnotations(all map[string]string) map[string]string {
	kept := map[string]string{}
	digest, size := sha256.New(), 0
	for _, key := range slices.Sorted(maps.Keys(all)) {
		value := all[key]
		switch key {
		case wellknown.AnnotationReport, wellknown.AnnotationResynced, wellknown.HiveMinorUpgradeUnavailable:
			kept[key] = value
			continue
		case wellknown.AnnotationResync, wellknown.AnnotationPinZone, wellknown.HiveReconcilePause, wellknown.HiveFakeCluster:
			kept[key] = value
		}
		size += len(key) + len(value)
		if key != wellknown.AnnotationResync {
			fmt.Fprintf(digest, "%s=%d:%s", key, len(value), value)
		}
	}
	kept[othersDigestKey], kept[othersSizeKey] = hex.EncodeToString(digest.Sum(nil)[:8]), strconv.Itoa(size)
	return kept
}
