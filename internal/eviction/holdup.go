package eviction

import (
	"cmp"
	"time"
)

// Holdup is the pod that a drain waits on.
type Holdup struct {
	// Pod and Budget are NAMESPACE/NAME. Budget is empty if none is at fault.
	Pod, Budget string
	Why         string

	// rank is lower for a likelier culprit, and among equals the one that began first is named.
	rank  int
	since time.Time
}

// Holdup says why a pod is still on a node that is being drained. now is by the cluster's clock.
// It is zero for a pod that the drain passes over.
func (s *Budgets) Holdup(pod *Pod, now time.Time) Holdup {
	if !pod.Drained() {
		return Holdup{}
	}
	h, refusal := Holdup{Pod: pod.String()}, s.Refusal(pod)
	switch lingers := pod.Lingers(now); {
	case lingers != "":
		// This comes first, since a pod that will not go can also keep a budget used up.
		h.rank, h.Why, h.since = 1, lingers, pod.DeletionTimestamp.Time
	case refusal.Refused():
		h.rank, h.Why, h.since, h.Budget = 2, refusal.Why(), refusal.Since(), refusal.Budgets[0].String()
		if refusal.Reason != Overlap && refusal.Budgets[0].mover != nil {
			h.rank, h.Why = 3, h.Why+", and its operator has not moved the pod"
		}
	case pod.DeletionTimestamp != nil:
		h.rank, h.Why = 4, "it is terminating"
	default:
		h.rank, h.Why = 5, "it has not been evicted, though no budget holds it"
	}
	return h
}

// Or returns the likelier culprit of two, whichever is given first.
func (h Holdup) Or(other Holdup) Holdup {
	if other.Pod == "" || h.Pod != "" && cmp.Or(h.rank-other.rank, h.since.Compare(other.since), cmp.Compare(h.Pod, other.Pod)) <= 0 {
		return h
	}
	return other
}
