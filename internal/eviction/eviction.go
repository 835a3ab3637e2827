// Package eviction says what the eviction API would answer for a pod, and so what would hold up the
// drain of its node. It has no clock and does no I/O.
package eviction

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Reason is why a pod cannot be drained. Reasons appear in reports, so they are never renamed.
type Reason string

// The reasons.
const (
	NoDisruptionAllowed Reason = "NoDisruptionAllowed"
	PodsUnhealthy       Reason = "PodsUnhealthy"
	SyncFailed          Reason = "SyncFailed"
	NotObserved         Reason = "NotObserved"
	Overlap             Reason = "Overlap"
)

// Refusal is the API's reason not to evict a pod. It is zero if the pod may go.
type Refusal struct {
	Reason Reason
	// Budgets are those that cover the pod, by name. There are several only in an Overlap.
	Budgets []*Budget
}

// Refused reports whether the eviction would fail.
func (r Refusal) Refused() bool { return r.Reason != "" }

// Refusal follows the API server's steps, in its order. It knows nothing of admission webhooks.
func (s *Budgets) Refusal(pod *Pod) Refusal {
	if !pod.Guarded() {
		return Refusal{}
	}
	covering := s.Covering(pod)
	switch {
	case len(covering) > 1:
		return Refusal{Overlap, covering}
	case len(covering) == 0, !pod.Ready() && covering[0].LetsUnreadyGo(), !covering[0].AllowsNothing():
		return Refusal{}
	}
	return Refusal{covering[0].Reason(), covering}
}

// Guarded reports whether budgets have a say in the pod's eviction.
func (p *Pod) Guarded() bool {
	return !p.Finished() && p.Status.Phase != corev1.PodPending && p.DeletionTimestamp == nil
}

// Since is when the refusal began, as far as the budgets tell. It is zero if they do not.
func (r Refusal) Since() time.Time {
	if r.Reason != Overlap {
		return r.Budgets[0].Since
	}
	byAge := slices.SortedFunc(slices.Values(r.Budgets), func(a, b *Budget) int { return a.Created.Compare(b.Created) })
	return byAge[1].Created
}

// Why names the budgets and the reason. It has no counts, so it stays the same while pods come and go.
func (r Refusal) Why() string {
	if r.Reason == Overlap {
		const named = 2
		var names []string
		for _, b := range r.Budgets[:named] {
			names = append(names, b.String())
		}
		return "budgets " + strings.Join(names, " and ") + " both cover it, and such a pod cannot be evicted"
	}
	return "budget " + r.Budgets[0].String() + " " + cmp.Or(explanations[r.Reason], "allows no disruption")
}

var explanations = map[Reason]string{
	PodsUnhealthy: "has too few healthy pods",
	SyncFailed:    "cannot be computed by its controller",
	NotObserved:   "has not been processed by its controller",
}
