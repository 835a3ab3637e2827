package readiness

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A budget allows no disruption for a few minutes in any rollout of its pods.
const budgetPatience = 15 * time.Minute

// BudgetObject is the part of a PodDisruptionBudget that is read.
type BudgetObject struct {
	Metadata Metadata `json:"metadata"`
	Status   struct {
		DisruptionsAllowed int64       `json:"disruptionsAllowed"`
		CurrentHealthy     int64       `json:"currentHealthy"`
		Conditions         []Condition `json:"conditions"`
	} `json:"status"`
}

// Budgets are the facts about PodDisruptionBudgets at one time.
type Budgets struct {
	// Blocking are those with healthy pods that have allowed no disruption for too long, oldest first.
	Blocking []Subject
	// Due is when the next will be among them unless it changes, and so when to read them again.
	Due time.Time
}

// BudgetOf judges one PodDisruptionBudget that has just been read.
func BudgetOf(object *BudgetObject, now time.Time) Budgets {
	status := object.Status
	if status.DisruptionsAllowed > 0 || status.CurrentHealthy == 0 {
		return Budgets{}
	}
	// With no condition to say since when, the budget may never have allowed a disruption.
	since := object.Metadata.CreationTimestamp
	if c := findCondition(status.Conditions, "DisruptionAllowed", metav1.ConditionFalse); c != nil {
		since = c.LastTransitionTime
	} else if findCondition(status.Conditions, "DisruptionAllowed", metav1.ConditionTrue) != nil {
		// An eviction has just taken the last disruption, and the condition has yet to follow.
		return Budgets{}
	}
	if due := since.Add(budgetPatience); due.After(now) {
		return Budgets{Due: due}
	}
	return Budgets{Blocking: []Subject{newSubject(object.Metadata.Namespace+"/"+object.Metadata.Name, "", "", since.Time)}}
}

// Merge returns the facts about both sets of budgets. The order of merging does not matter.
func (b Budgets) Merge(other Budgets) Budgets {
	return Budgets{Blocking: merge(b.Blocking, other.Blocking, keptSubjects), Due: earliest(b.Due, other.Due)}
}
