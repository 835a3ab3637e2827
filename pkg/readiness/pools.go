package readiness

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PoolObject is the part of a MachineConfigPool that is read.
type PoolObject struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		Paused        bool              `json:"paused"`
		Configuration poolConfiguration `json:"configuration"`
	} `json:"spec"`
	Status struct {
		Configuration poolConfiguration `json:"configuration"`
		MachineCount  int64             `json:"machineCount"`
		Unavailable   int64             `json:"unavailableMachineCount"`
		Conditions    []Condition       `json:"conditions"`
	} `json:"status"`
}

type poolConfiguration struct {
	Name string `json:"name"`
}

// Pools are the facts about MachineConfigPools. Those about pools at rest are the zero value.
type Pools struct {
	Updating, Paused, Degraded []Subject
	// ControlPlaneUpdating is true while a pool of etcd nodes rolls out or back, or has a node out of service.
	ControlPlaneUpdating bool
}

// PoolOf reads one MachineConfigPool. A node that joins makes the pool's counts and its Updating
// condition flicker, so only the names of the configurations tell of an update.
func PoolOf(object *PoolObject) (facts Pools) {
	name, status := object.Metadata.Name, object.Status
	if status.MachineCount == 0 {
		return facts
	}
	updating := findCondition(status.Conditions, "Updating", metav1.ConditionTrue)
	switch {
	case object.Spec.Paused:
		facts.Paused = []Subject{newSubject(name, "", "", time.Time{})}
	case object.Spec.Configuration != status.Configuration:
		var since time.Time
		if updating != nil {
			since = updating.LastTransitionTime.Time
		}
		facts.Updating = []Subject{newSubject(name, "", "", since)}
	}
	if name == "master" || name == "arbiter" {
		// Here a flicker is better than a missed reboot. The names are equal during a rollback, and a
		// paused pool says that it is not updating while a node finishes what it has begun.
		facts.ControlPlaneUpdating = len(facts.Updating) > 0 || updating != nil || status.Unavailable > 0
	}
	if degraded := findCondition(status.Conditions, "Degraded", metav1.ConditionTrue); degraded != nil {
		// The reasons of a pool's conditions count its nodes, so the condition that says why stands in for one.
		var reason string
		for _, kind := range []string{"PinnedImageSetsDegraded", "RenderDegraded", "NodeDegraded"} {
			if findCondition(status.Conditions, kind, metav1.ConditionTrue) != nil {
				reason = kind
			}
		}
		facts.Degraded = []Subject{newSubject(name, reason, "", degraded.LastTransitionTime.Time)}
	}
	return facts
}

// Merge returns the facts about both sets of pools. The order of merging does not matter.
func (p Pools) Merge(other Pools) Pools {
	return Pools{
		Updating:             merge(p.Updating, other.Updating, keptSubjects),
		Paused:               merge(p.Paused, other.Paused, keptSubjects),
		Degraded:             merge(p.Degraded, other.Degraded, keptSubjects),
		ControlPlaneUpdating: p.ControlPlaneUpdating || other.ControlPlaneUpdating,
	}
}
