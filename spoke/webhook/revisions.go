package webhook

import (
	"context"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/lru"
)

const revisionKey = appsv1.DefaultDeploymentUniqueLabelKey

// revisions finds the Deployment revision that a pod belongs to.
type revisions struct {
	client kubernetes.Interface
	// owners maps a replicaSetID to its owner. Selectors are immutable, so an entry's cannot go stale,
	// and one read per rollout replaces a watch on every ReplicaSet.
	owners *lru.Cache
}

// owner is what a pod's ReplicaSet tells of its Deployment.
type owner struct {
	selector *metav1.LabelSelector
	// surges is true if a rollout starts new pods beside all the old ones. It is false, and the
	// references are nil, if the ReplicaSet is gone.
	surges                 bool
	deployment, replicaSet *corev1.ObjectReference
}

type replicaSetID struct {
	namespace string
	uid       types.UID
}

func newRevisions(client kubernetes.Interface) *revisions {
	return &revisions{client: client, owners: lru.New(4096)}
}

// of returns nil for a pod that is not a Deployment's.
func (r *revisions) of(ctx context.Context, pod *corev1.Pod) (*owner, error) {
	controller := metav1.GetControllerOfNoCopy(pod)
	if !isAppsKind(controller, "ReplicaSet") || pod.Labels[revisionKey] == "" {
		return nil, nil
	}
	id := replicaSetID{pod.Namespace, controller.UID}
	if known, found := r.owners.Get(id); found {
		return known.(*owner), nil
	}
	replicaSet, err := r.client.AppsV1().ReplicaSets(pod.Namespace).Get(ctx, controller.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) || err == nil && replicaSet.UID != controller.UID:
		// As in a restore from backup. The pod's labels are the most that its Deployment can select.
		return &owner{selector: withoutRevision(&metav1.LabelSelector{MatchLabels: maps.Clone(pod.Labels)})}, nil
	case err != nil:
		return nil, fmt.Errorf("reading ReplicaSet %q: %w", controller.Name, err)
	}
	deployment := metav1.GetControllerOfNoCopy(replicaSet)
	if !isAppsKind(deployment, "Deployment") || replicaSet.Spec.Selector == nil {
		return nil, nil
	}
	found := &owner{
		selector:   withoutRevision(replicaSet.Spec.Selector),
		surges:     surges(replicaSet),
		deployment: referenceTo(deployment, pod.Namespace),
		replicaSet: referenceTo(controller, pod.Namespace),
	}
	r.owners.Add(id, found)
	return found, nil
}

// surges reads the Deployment controller's notes. They are equal with Recreate or a maxSurge of 0.
func surges(replicaSet *appsv1.ReplicaSet) bool {
	desired := replicaSet.Annotations["deployment.kubernetes.io/desired-replicas"]
	return desired == "" || desired != replicaSet.Annotations["deployment.kubernetes.io/max-replicas"]
}

func referenceTo(object *metav1.OwnerReference, namespace string) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: object.APIVersion, Kind: object.Kind, Namespace: namespace, Name: object.Name, UID: object.UID}
}

func withoutRevision(selector *metav1.LabelSelector) *metav1.LabelSelector {
	delete(selector.MatchLabels, revisionKey)
	return selector
}

func isAppsKind(owner *metav1.OwnerReference, kind string) bool {
	return owner != nil && owner.Kind == kind && owner.APIVersion == appsv1.SchemeGroupVersion.String()
}
