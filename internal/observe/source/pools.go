package source

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pools are the MachineConfigPools, which tell how the nodes' part of an update is going.
var Pools = &Source{
	Name:     "MachineConfigPools",
	Rights:   mayFollow("machineconfiguration.openshift.io", "machineconfigpools"),
	Needless: (*Facts).Hosted,
	Watch:    watchAll("/apis/machineconfiguration.openshift.io/v1/machineconfigpools", readPool, func(f *Facts, all []Pool) { f.Pools = all }),
}

// Pool is a MachineConfigPool that has machines.
type Pool struct {
	Name   string
	Paused bool
	// Behind is true while its spec and its status name different configurations. A node that joins makes
	// a pool's counts and its Updating condition flicker, but not this.
	Behind bool
	// Updated is how many of its Machines have the configuration and the image that they should.
	Machines, Updated int
	// Unavailable is true while one of its nodes is out of service.
	Unavailable bool
	// Conditions are only those that are True.
	Conditions Conditions
}

// ControlPlane reports whether the pool's nodes run etcd.
func (p *Pool) ControlPlane() bool { return IsControlPlanePool(p.Name) }

// IsControlPlanePool reports whether the nodes of the pool of this name run etcd.
func IsControlPlanePool(name string) bool { return name == "master" || name == "arbiter" }

// MayReboot reports whether a node of the pool may be restarting. Here a flicker is better than a missed
// reboot: the names are equal during a rollback, and a paused pool says that it is not updating while a
// node finishes what it has begun.
func (p *Pool) MayReboot() bool {
	return p.Behind && !p.Paused || p.Unavailable || p.Conditions.Find("Updating", metav1.ConditionTrue) != nil
}

type poolObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Paused        bool              `json:"paused"`
		Configuration poolConfiguration `json:"configuration"`
	} `json:"spec"`
	Status struct {
		Configuration poolConfiguration `json:"configuration"`
		MachineCount  int               `json:"machineCount"`
		Updated       int               `json:"updatedMachineCount"`
		Unavailable   int               `json:"unavailableMachineCount"`
		Conditions    []condition       `json:"conditions"`
	} `json:"status"`
}

type poolConfiguration struct {
	Name string `json:"name"`
}

func readPool(object *poolObject) (name string, kept *Pool) {
	name, status := object.Metadata.Name, object.Status
	if status.MachineCount == 0 {
		return name, nil
	}
	return name, &Pool{
		Name: name, Paused: object.Spec.Paused, Behind: object.Spec.Configuration != status.Configuration, Unavailable: status.Unavailable > 0,
		Machines: status.MachineCount, Updated: status.Updated,
		Conditions: keepConditions(status.Conditions, func(c condition) bool { return c.Status == metav1.ConditionTrue }),
	}
}
