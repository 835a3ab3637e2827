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

	"github.com/spokewatch/spokewatch/pkg/spread"
)

const revisionKey = appsv1.DefaultDeploymentUniqueLabelKey

// revisions finds the Deployment revision that a pod belongs to.
type revisions struct {
	client kubernetes.Interface
	// selectors maps a replicaSetID to its Deployment's selector. Selectors are immutable, so an
	// entry cannot go stale, and one read per rollout replaces a watch on every ReplicaSet.
	selectors *lru.Cache
}

type replicaSetID struct {
	namespace string
	uid       types.UID
}

func newRevisions(client kubernetes.Interface) *revisions {
	return &revisions{client: client, selectors: lru.New(4096)}
}

// of returns nil for a pod that is not a Deployment's.
func (r *revisions) of(ctx context.Context, pod *corev1.Pod) (*spread.Revision, error) {
	owner := metav1.GetControllerOfNoCopy(pod)
	if !isAppsKind(owner, "ReplicaSet") || pod.Labels[revisionKey] == "" {
		return nil, nil
	}
	selector, err := r.deploymentSelector(ctx, pod, owner)
	if selector == nil {
		return nil, err
	}
	return &spread.Revision{Namespace: pod.Namespace, Selector: selector, PodLabels: pod.Labels, Key: revisionKey}, nil
}

func (r *revisions) deploymentSelector(ctx context.Context, pod *corev1.Pod, owner *metav1.OwnerReference) (*metav1.LabelSelector, error) {
	id := replicaSetID{pod.Namespace, owner.UID}
	if selector, found := r.selectors.Get(id); found {
		return selector.(*metav1.LabelSelector), nil
	}
	replicaSet, err := r.client.AppsV1().ReplicaSets(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) || err == nil && replicaSet.UID != owner.UID:
		// As in a restore from backup. The pod's labels are the most that its Deployment can select.
		return withoutRevision(&metav1.LabelSelector{MatchLabels: maps.Clone(pod.Labels)}), nil
	case err != nil:
		return nil, fmt.Errorf("reading ReplicaSet %q: %w", owner.Name, err)
	case !isAppsKind(metav1.GetControllerOfNoCopy(replicaSet), "Deployment") || replicaSet.Spec.Selector == nil:
		return nil, nil
	}
	selector := withoutRevision(replicaSet.Spec.Selector)
	r.selectors.Add(id, selector)
	return selector, nil
}

func withoutRevision(selector *metav1.LabelSelector) *metav1.LabelSelector {
	delete(selector.MatchLabels, revisionKey)
	return selector
}

func isAppsKind(owner *metav1.OwnerReference, kind string) bool {
	return owner != nil && owner.Kind == kind && owner.APIVersion == appsv1.SchemeGroupVersion.String()
}
