package eviction

import (
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The API server refuses every eviction under a budget that has more than this many unconfirmed.
const maxDisruptedPods = 2000

// Budget is what is kept of a PodDisruptionBudget while pods are judged by it.
type Budget struct {
	Namespace, Name string
	Created         time.Time
	// Since is when it began to allow nothing. It is zero if it allows something, or if its status does not say.
	Since                     time.Time
	Allowed, Healthy, Desired int32

	selector labels.Selector
	// required are the labels that each of its pods has.
	required               map[string]string
	unobserved, syncFailed bool
	alwaysAllow            bool
	// empty is true if its status shows that it has no pods.
	empty bool
	// whole is true if every pod that it expects is healthy.
	whole bool
	// mover is the operator that moves its pods, or nil, and owner names that operator's object.
	mover *mover
	owner string
}

// NewBudget keeps what matters of a PodDisruptionBudget.
func NewBudget(object *policyv1.PodDisruptionBudget) *Budget {
	spec, status := &object.Spec, &object.Status
	b := &Budget{
		Namespace: object.Namespace, Name: object.Name, Created: object.CreationTimestamp.Time,
		Allowed: max(status.DisruptionsAllowed, 0), Healthy: status.CurrentHealthy, Desired: status.DesiredHealthy,
		unobserved:  status.ObservedGeneration < object.Generation,
		alwaysAllow: spec.UnhealthyPodEvictionPolicy != nil && *spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow,
		whole:       status.CurrentHealthy >= status.ExpectedPods,
	}
	if len(status.DisruptedPods) > maxDisruptedPods {
		b.Allowed = 0
	}
	switch allows := meta.FindStatusCondition(status.Conditions, policyv1.DisruptionAllowedCondition); {
	case allows == nil && b.Allowed == 0:
		// With no condition to say since when, the budget may never have allowed a disruption.
		b.Since = b.Created
	case allows != nil && allows.Status != metav1.ConditionTrue && b.Allowed == 0:
		b.Since, b.syncFailed = allows.LastTransitionTime.Time, allows.Reason == policyv1.SyncFailedReason
	}
	// Only under a whole minAvailable does the controller count pods. Otherwise it counts their owners' replicas.
	countsPods := spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.Int
	b.empty = countsPods && status.ExpectedPods == 0 && b.Healthy == 0 && !b.syncFailed && !b.unobserved

	var err error
	if b.selector, err = metav1.LabelSelectorAsSelector(spec.Selector); err != nil || spec.Selector == nil {
		// The API server takes these to match nothing.
		b.selector, b.empty = labels.Nothing(), b.Healthy == 0
		return b
	}
	b.required = spec.Selector.MatchLabels
	b.mover, b.owner = moverOf(object)
	return b
}

func (b *Budget) String() string { return b.Namespace + "/" + b.Name }

// AllowsNothing reports whether the budget would refuse the eviction of a healthy pod.
func (b *Budget) AllowsNothing() bool { return b.Allowed == 0 || b.unobserved }

// MayRefuse reports whether the budget allows nothing, and may have a pod to refuse.
func (b *Budget) MayRefuse() bool { return b.AllowsNothing() && !b.empty }

// HoldsHealthyPods reports whether the status alone shows pods that cannot be evicted.
func (b *Budget) HoldsHealthyPods() bool { return b.Allowed == 0 && b.Healthy > 0 }

// LetsUnreadyGo reports whether a pod that is not ready may be evicted without using up a disruption.
func (b *Budget) LetsUnreadyGo() bool {
	return b.alwaysAllow || b.Desired > 0 && b.Healthy >= b.Desired
}

// Reason says why the budget allows nothing.
func (b *Budget) Reason() Reason {
	switch {
	case b.syncFailed:
		return SyncFailed
	case b.unobserved && (b.Allowed > 0 || b.Healthy == 0 && b.Desired == 0):
		return NotObserved
	case b.Healthy < b.Desired:
		return PodsUnhealthy
	}
	return NoDisruptionAllowed
}

// Concerns selects the pods that it takes to judge the budget: its own, and those that could take over
// from them. It reports false if there can be none.
func (b *Budget) Concerns() (labels.Requirements, bool) {
	if b.mover != nil && b.mover.database != "" {
		return labels.SelectorFromValidatedSet(labels.Set{b.mover.database: b.required[b.mover.database]}).Requirements()
	}
	return b.selector.Requirements()
}
