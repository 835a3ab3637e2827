package eviction

import "time"

// Hold is a budget that keeps a pod on its node.
type Hold struct {
	// Budget and Pod are NAMESPACE/NAME. Pod and Node are empty if only the budget's status has told.
	Budget, Pod, Node string
	Reason            Reason
	// Why is one line for a person.
	Why string
	// Since is zero if the budget does not tell.
	Since time.Time
}

// Survey finds a pod that each budget holds. It sees pods one by one, in any order and perhaps twice,
// and keeps only the name of one for each budget.
type Survey struct {
	Operators
	budgets *Budgets
	// held has a nil entry for a budget that has pods, and holds none of them.
	held map[*Budget]*held
}

type held struct {
	pod     Pod
	refusal Refusal
}

// NewSurvey has seen no pod yet.
func NewSurvey(budgets *Budgets) *Survey {
	return &Survey{budgets: budgets, held: map[*Budget]*held{}}
}

// See takes in a pod.
func (s *Survey) See(pod *Pod) {
	s.NotePod(pod)
	var found *held
	if refusal := s.budgets.Refusal(pod); refusal.Refused() && pod.Drained() {
		found = &held{Pod{PodMetadata: PodMetadata{Namespace: pod.Namespace, Name: pod.Name}, Spec: pod.Spec}, refusal}
		// Two budgets are enough to explain an overlap, and to date it nearly always.
		found.refusal.Budgets = append([]*Budget(nil), refusal.Budgets[:min(len(refusal.Budgets), 2)]...)
	}
	for _, b := range s.budgets.Covering(pod) {
		if old := s.held[b]; old == nil || found != nil && found.before(old) {
			s.held[b] = found
		}
	}
}

// before makes the choice of pod the same at each read. An overlap comes first, since it counts at once.
func (h *held) before(other *held) bool {
	if mine, theirs := h.refusal.Reason == Overlap, other.refusal.Reason == Overlap; mine != theirs {
		return mine
	}
	return h.pod.Name < other.pod.Name
}

// Hold returns what a budget holds, once all of its pods have been seen. If none was, the status decides:
// a gate must not open because two reads disagree.
func (s *Survey) Hold(b *Budget) (Hold, bool) {
	h, seen := s.held[b]
	switch {
	case !seen:
		refusal := Refusal{b.Reason(), []*Budget{b}}
		return Hold{Budget: b.String(), Reason: refusal.Reason, Why: refusal.Why(), Since: b.Since}, b.HoldsHealthyPods()
	case h == nil:
		return Hold{}, false
	}
	why := s.Obstacle(h.refusal, &h.pod)
	return Hold{b.String(), h.pod.String(), h.pod.Spec.NodeName, h.refusal.Reason, why, h.refusal.Since()}, why != ""
}
