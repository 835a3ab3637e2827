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

// Budgets are the facts about PodDisruptionBudgets.
type Budgets struct {
	// Exhausted are those that have healthy pods and have allowed no disruption for the longest.
	Exhausted []Subject
}

// BudgetOf reads one PodDisruptionBudget.
func BudgetOf(object *BudgetObject) Budgets {
	status := object.Status
	if status.DisruptionsAllowed > 0 || status.CurrentHealthy == 0 ||
		findCondition(status.Conditions, "DisruptionAllowed", metav1.ConditionTrue) != nil {
		return Budgets{}
	}
	// With no condition to say since when, the budget may never have allowed a disruption.
	since := object.Metadata.CreationTimestamp
	if c := findCondition(status.Conditions, "DisruptionAllowed", metav1.ConditionFalse); c != nil {
		since = c.LastTransitionTime
	}
	return Budgets{[]Subject{newSubject(object.Metadata.Namespace+"/"+object.Metadata.Name, "", "", since.Time)}}
}

// Merge returns the facts about both sets of budgets. The order of merging does not matter.
func (b Budgets) Merge(other Budgets) Budgets {
	return Budgets{merge(b.Exhausted, other.Exhausted, keptSubjects)}
}
