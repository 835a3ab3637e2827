package eviction

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/text"
)

// terminationSlack is how long past its grace a pod may take to go. A kubelet needs seconds.
const terminationSlack = 5 * time.Minute

// Pod is the part of a pod that is decoded. It has no field that could hold an environment variable,
// which is why it takes only one annotation: another may have a copy of the whole spec.
type Pod struct {
	PodMetadata `json:"metadata"`
	Spec        struct {
		NodeName string `json:"nodeName"`
	} `json:"spec"`
	Status PodStatus `json:"status"`
}

// PodMetadata is the metadata of a Pod.
type PodMetadata struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels"`
	Annotations struct {
		Mirror *string `json:"kubernetes.io/config.mirror"`
	} `json:"annotations"`
	Owners Owners `json:"ownerReferences"`
	// DeletionTimestamp is when the pod's grace ends.
	DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
	Finalizers        []string     `json:"finalizers"`
}

// PodStatus is the status of a Pod.
type PodStatus struct {
	Phase      corev1.PodPhase `json:"phase"`
	Conditions []Condition     `json:"conditions"`
}

// Condition is a condition of any object, where only its status matters.
type Condition struct {
	Type   string                 `json:"type"`
	Status metav1.ConditionStatus `json:"status"`
}

// Owners are an object's owner references.
type Owners []metav1.OwnerReference

// Of returns the owner of one API group and kind, or nil.
func (all Owners) Of(group, kind string) *metav1.OwnerReference {
	for i, owner := range all {
		if owner.Kind == kind && strings.HasPrefix(owner.APIVersion, group+"/") {
			return &all[i]
		}
	}
	return nil
}

// Controller returns nil for a pod that nothing would replace.
func (p *Pod) Controller() *metav1.OwnerReference {
	return metav1.GetControllerOfNoCopy(&metav1.ObjectMeta{OwnerReferences: p.Owners})
}

func (p *Pod) String() string { return p.Namespace + "/" + p.Name }

// Ready reports whether the pod counts as healthy.
func (p *Pod) Ready() bool {
	return slices.Contains(p.Status.Conditions, Condition{string(corev1.PodReady), metav1.ConditionTrue})
}

// Finished reports whether the pod has run to its end.
func (p *Pod) Finished() bool {
	return p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
}

// Drained reports whether the drain of a node would evict the pod. It passes over static pods and those of DaemonSets.
func (p *Pod) Drained() bool {
	controller := p.Controller()
	ofDaemonSet := controller != nil && controller.Kind == "DaemonSet" && !p.Finished()
	return p.Spec.NodeName != "" && p.Annotations.Mirror == nil && !ofDaemonSet
}

// Lingers says why a deleted pod counts as one that will not terminate, or is empty. now is by the cluster's clock.
func (p *Pod) Lingers(now time.Time) string {
	switch {
	case p.DeletionTimestamp == nil || now.Sub(p.DeletionTimestamp.Time) < terminationSlack:
		return ""
	case len(p.Finalizers) > 0:
		return "it is still terminating long past its grace, and has finalizer " + text.Name(p.Finalizers[0])
	}
	return "it is still terminating long past its grace"
}
