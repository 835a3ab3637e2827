package readiness

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Name is the name of a cause, and the last part of its label's key.
type Name string

// The causes. docs/labels.md says when each holds.
const (
	AdminAck               Name = "AdminAck"
	OperatorNotUpgradeable Name = "OperatorNotUpgradeable"
	Overrides              Name = "Overrides"
	NotUpgradeable         Name = "NotUpgradeable"
	Updating               Name = "Updating"
	Failing                Name = "Failing"
	ReleaseRejected        Name = "ReleaseRejected"
	OperatorUnhealthy      Name = "OperatorUnhealthy"
	PoolUpdating           Name = "PoolUpdating"
	PoolPaused             Name = "PoolPaused"
	PoolDegraded           Name = "PoolDegraded"
	NodeNotReady           Name = "NodeNotReady"
	EtcdUnhealthy          Name = "EtcdUnhealthy"
	DrainBlocked           Name = "DrainBlocked"
	RemovedAPIs            Name = "RemovedAPIs"
)

// Handling is the value of a cause's label.
type Handling string

// What a cause asks of a cluster's owner.
const (
	Wait     Handling = "wait"     // It passes by itself.
	Act      Handling = "act"      // Somebody must do something.
	Accepted Handling = "accepted" // It is shown, and holds nothing back.
)

// rule is what is fixed about a cause.
type rule struct {
	name Name
	// enforced is true if the cluster itself would refuse the update, so that the cause cannot be accepted.
	enforced  bool
	minorOnly bool
	passes    bool
	advice    string
}

var rules = []rule{
	{name: AdminAck, enforced: true, minorOnly: true,
		advice: "Do what each gate in ConfigMap openshift-config-managed/admin-gates asks, then acknowledge it"},
	{name: OperatorNotUpgradeable, enforced: true, minorOnly: true,
		advice: "Do what each operator's Upgradeable condition asks: oc describe clusteroperator NAME"},
	{name: Overrides, enforced: true,
		advice: "Remove the unmanaged entries from spec.overrides: oc edit clusterversion version"},
	{name: NotUpgradeable, enforced: true, minorOnly: true,
		advice: "Do what the message of ClusterVersion's Upgradeable condition asks: oc adm upgrade"},
	{name: Updating, enforced: true, passes: true,
		advice: "Let the update finish, and follow it: oc adm upgrade"},
	{name: Failing,
		advice: "Repair what ClusterVersion's condition names: oc describe clusterversion version"},
	{name: ReleaseRejected,
		advice: "Remove what the cluster objects to, or withdraw the request: oc adm upgrade --clear"},
	{name: OperatorUnhealthy,
		advice: "Repair each operator, starting from its conditions: oc describe clusteroperator NAME"},
	{name: PoolUpdating, passes: true,
		advice: "Let each pool's nodes finish, and follow them: oc get machineconfigpools"},
	{name: PoolPaused,
		advice: "Set spec.paused to false, or accept this cause if the pause is planned: oc edit machineconfigpool NAME"},
	{name: PoolDegraded,
		advice: "Repair the nodes or the configuration that each pool names: oc describe machineconfigpool NAME"},
	{name: NodeNotReady,
		advice: "Bring each node back, or replace it: oc describe node NAME"},
	{name: EtcdUnhealthy,
		advice: "Restore or replace the unhealthy or missing members: oc describe etcd cluster"},
	{name: DrainBlocked,
		advice: "Add replicas or loosen each PodDisruptionBudget so that nodes can drain, or accept this cause if the budget is meant to block, as a virtual machine's is."},
	{name: RemovedAPIs, minorOnly: true,
		advice: "Move each caller to a newer API. The cause goes a day after the last call: oc get apirequestcount NAME -o yaml"},
}

// Names lists every cause.
func Names() []Name {
	names := make([]Name, len(rules))
	for i, rule := range rules {
		names[i] = rule.name
	}
	return names
}

func ruleFor(name Name) *rule {
	for i := range rules {
		if rules[i].name == name {
			return &rules[i]
		}
	}
	return nil
}

// adviceOn completes the rule's command. People paste it into a shell, and the names in it come from
// a spoke, so a name is used only if it is one that Kubernetes allows.
func (r *rule) adviceOn(subjects []Subject) string {
	if r.name == AdminAck {
		acks := map[string]string{}
		for _, gate := range subjects {
			if len(validation.IsConfigMapKey(gate.Name)) == 0 {
				acks[gate.Name] = "true"
			}
		}
		if len(acks) == 0 {
			return r.advice + " in openshift-config/admin-acks."
		}
		data, _ := json.Marshal(acks) // A map of strings always encodes.
		return r.advice + `: oc -n openshift-config patch configmap admin-acks --type=merge -p '{"data":` + string(data) + `}'`
	}
	if !strings.Contains(r.advice, "NAME") {
		return r.advice
	}
	var names []string
	for _, subject := range subjects {
		if len(validation.IsDNS1123Subdomain(subject.Name)) == 0 {
			names = append(names, subject.Name)
		}
	}
	if len(names) == 0 {
		return r.advice
	}
	return strings.Replace(r.advice, "NAME", strings.Join(names, " "), 1)
}
