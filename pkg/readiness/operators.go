package readiness

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The report names every blocking operator, and a release has about 35.
const keptBlockingOperators = 64

// OperatorObject is the part of a ClusterOperator that is read. Most of one is related objects and
// managed fields, which are not worth decoding.
type OperatorObject struct {
	Metadata Metadata `json:"metadata"`
	Status   struct {
		Conditions []Condition `json:"conditions"`
	} `json:"status"`
}

// Metadata is the part of any object's metadata that is read.
type Metadata struct {
	Name              string      `json:"name"`
	Namespace         string      `json:"namespace"`
	CreationTimestamp metav1.Time `json:"creationTimestamp"`
}

// Operators are the facts about ClusterOperators. Those about healthy ones are the zero value.
type Operators struct {
	Unhealthy, NotUpgradeable []Subject
}

// OperatorOf reads one ClusterOperator.
func OperatorOf(object *OperatorObject) (facts Operators) {
	name, conditions := object.Metadata.Name, object.Status.Conditions
	if c := findCondition(conditions, "Available", metav1.ConditionFalse); c != nil {
		facts.Unhealthy = []Subject{newSubject(name, c.Reason, "not available", c.LastTransitionTime.Time)}
	} else if c := findCondition(conditions, "Degraded", metav1.ConditionTrue); c != nil {
		facts.Unhealthy = []Subject{newSubject(name, c.Reason, "degraded", c.LastTransitionTime.Time)}
	}
	if c := findCondition(conditions, "Upgradeable", metav1.ConditionFalse); c != nil {
		facts.NotUpgradeable = []Subject{newSubject(name, c.Reason, "", c.LastTransitionTime.Time)}
	}
	return facts
}

// Merge returns the facts about both sets of operators. The order of merging does not matter.
func (o Operators) Merge(other Operators) Operators {
	return Operators{
		Unhealthy:      merge(o.Unhealthy, other.Unhealthy, keptSubjects),
		NotUpgradeable: merge(o.NotUpgradeable, other.NotUpgradeable, keptBlockingOperators),
	}
}

// BlockingReasons returns the reason of each operator that is not upgradeable, by its name.
func (o Operators) BlockingReasons() map[string]string {
	reasons := make(map[string]string, len(o.NotUpgradeable))
	for _, operator := range o.NotUpgradeable {
		reasons[operator.Name] = operator.Reason
	}
	return reasons
}
