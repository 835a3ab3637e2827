package cluster

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Object is the metadata of a hub object that the agent labels.
type Object struct {
	Kind            schema.GroupVersionKind
	Key             types.NamespacedName
	UID             types.UID
	ResourceVersion string
	Deleting        bool
	// Labels are the agent's own. SelectorLabels are the others, by which agents choose their clusters.
	Labels, SelectorLabels map[string]string
	// Annotations are those that the agent reads or writes.
	Annotations map[string]string
	Foreign     Foreign
}

// Foreign stands in for the annotations that the agent does not write, which can be large.
type Foreign struct {
	// Digest changes when any of them does, except for the resync token.
	Digest uint64
	// Bytes is their share of the limit on an object's annotations.
	Bytes int
}

// ObjectOf keeps what the agent needs of an object's metadata.
func ObjectOf(kind schema.GroupVersionKind, meta *metav1.ObjectMeta) Object {
	object := Object{
		Kind: kind, Key: types.NamespacedName{Namespace: meta.Namespace, Name: meta.Name},
		UID: meta.UID, ResourceVersion: meta.ResourceVersion, Deleting: meta.DeletionTimestamp != nil,
		Labels: map[string]string{}, SelectorLabels: map[string]string{}, Annotations: map[string]string{},
	}
	for key, value := range meta.Labels {
		labels := object.SelectorLabels
		if wellknown.IsAgentLabel(key) {
			labels = object.Labels
		}
		// A fleet has few distinct labels, so clusters share the strings.
		labels[unique.Make(key).Value()] = unique.Make(value).Value()
	}
	digest := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(meta.Annotations)) {
		value := meta.Annotations[key]
		switch key {
		case wellknown.AnnotationReport, wellknown.AnnotationResynced, wellknown.HiveMinorUpgradeUnavailable:
			object.Annotations[key] = value
			continue
		}
		if strings.HasPrefix(key, wellknown.Prefix) {
			object.Annotations[key] = value
		}
		object.Foreign.Bytes += len(key) + len(value)
		if key != wellknown.AnnotationResync {
			fmt.Fprintf(digest, "%s=%d:%s", key, len(value), value)
		}
	}
	object.Foreign.Digest = binary.BigEndian.Uint64(digest.Sum(nil))
	return object
}

// Identity is the least metadata that a cache can hold for an object.
func Identity(meta *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID,
		ResourceVersion: meta.ResourceVersion, DeletionTimestamp: meta.DeletionTimestamp,
	}
}

// Metadata returns an empty object of a kind, with which a client reads or writes only metadata.
func Metadata(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

// HasHiveAnnotation reports whether Hive's annotation belongs on the object. Hive's kinds all have a namespace.
func (o *Object) HasHiveAnnotation() bool { return o.Key.Namespace != "" }

// Reference is how an Event names the object.
func (o *Object) Reference() *corev1.ObjectReference {
	return &corev1.ObjectReference{
		APIVersion: o.Kind.GroupVersion().String(), Kind: o.Kind.Kind,
		Namespace: o.Key.Namespace, Name: o.Key.Name, UID: o.UID, ResourceVersion: o.ResourceVersion,
	}
}
