package eviction

import (
	"slices"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// mover is an operator whose budget allows nothing on purpose, because it moves the pod itself when the
// pod's node is drained. Rook's budgets and OpenShift's guards are not of this kind: when they allow
// nothing, something is down.
type mover struct {
	// group and kind are those of the budget's owner, if it must have one.
	group, kind string
	// selects are the labels that the budget must require. An empty value stands for any.
	selects map[string]string
	// For a database, these are the label that names it, and the label whose value is "replica" on a standby.
	database, role string
	// needs is what has to be read, besides pods, before can has an answer.
	needs Need
	can   func(*Operators, *Budget, *Pod) bool
	// unable says what is missing when it cannot.
	unable string
}

const noReplica = "its database has no ready replica on another node"

var movers = []*mover{
	// CloudNativePG switches over when the primary's node is cordoned. Its older releases call the label "role".
	{
		group: "postgresql.cnpg.io", kind: "Cluster", selects: map[string]string{"cnpg.io/cluster": "", "cnpg.io/instanceRole": "primary"},
		database: "cnpg.io/cluster", role: "cnpg.io/instanceRole", can: (*Operators).hasStandby, unable: noReplica,
	},
	{
		group: "postgresql.cnpg.io", kind: "Cluster", selects: map[string]string{"cnpg.io/cluster": "", "role": "primary"},
		database: "cnpg.io/cluster", role: "role", can: (*Operators).hasStandby, unable: noReplica,
	},
	// So does Zalando's Postgres operator.
	{
		selects:  map[string]string{"cluster-name": "", "spilo-role": "master"},
		database: "cluster-name", role: "spilo-role", can: (*Operators).hasStandby, unable: noReplica,
	},
	// KubeVirt answers an eviction by starting a live migration.
	{
		group: machineGroup, kind: machineKind, selects: map[string]string{"kubevirt.io/created-by": ""},
		needs: Machines, unable: "its virtual machine is not known to be able to migrate",
		can: func(o *Operators, b *Budget, _ *Pod) bool {
			return o.machines[types.NamespacedName{Namespace: b.Namespace, Name: b.owner}].migrates
		},
	},
	// Strimzi's Drain Cleaner answers one by having the operator restart the pod.
	{
		selects: map[string]string{"strimzi.io/kind": "Kafka"},
		needs:   DrainCleaner, unable: "it takes Strimzi's Drain Cleaner, and every pod healthy, to move it",
		can: func(o *Operators, b *Budget, _ *Pod) bool { return o.DrainCleaner && b.whole && !b.syncFailed },
	},
}

// Need is a kind of object that tells whether an operator can move a pod.
type Need int

// The needs.
const (
	Machines     Need = iota + 1 // KubeVirt's VirtualMachineInstances.
	DrainCleaner                 // Strimzi's ValidatingWebhookConfiguration.
)

// Needs returns what has to be read to know whether the budget's operator can move its pods, or zero.
func (b *Budget) Needs() Need {
	if b.mover == nil {
		return 0
	}
	return b.mover.needs
}

func moverOf(budget *policyv1.PodDisruptionBudget) (m *mover, owner string) {
	for _, m := range movers {
		if !m.recognises(budget.Spec.Selector.MatchLabels) {
			continue
		}
		if m.kind == "" {
			return m, ""
		}
		if owner := Owners(budget.OwnerReferences).Of(m.group, m.kind); owner != nil {
			return m, owner.Name
		}
	}
	return nil, ""
}

func (m *mover) recognises(required map[string]string) bool {
	for key, value := range m.selects {
		if got, has := required[key]; !has || value != "" && got != value {
			return false
		}
	}
	return true
}

// Operators gathers what tells whether the operators can move their pods. The zero value knows of none that can.
type Operators struct {
	// DrainCleaner is true if Strimzi's is installed.
	DrainCleaner bool

	machines map[types.NamespacedName]machine
	// standbys has up to two of the nodes on which each database has a ready replica.
	standbys map[database][]string
}

type database struct {
	mover           *mover
	namespace, name string
}

// NotePod remembers a pod if it could take over from a database's primary.
func (o *Operators) NotePod(pod *Pod) {
	for _, m := range movers {
		if m.database == "" || pod.Labels[m.role] != "replica" || !pod.Guarded() || !pod.Ready() {
			continue
		}
		if o.standbys == nil {
			o.standbys = map[database][]string{}
		}
		key := database{m, pod.Namespace, pod.Labels[m.database]}
		if nodes := o.standbys[key]; len(nodes) < 2 && !slices.Contains(nodes, pod.Spec.NodeName) {
			o.standbys[key] = append(nodes, pod.Spec.NodeName)
		}
	}
}

func (o *Operators) hasStandby(b *Budget, pod *Pod) bool {
	nodes := o.standbys[database{b.mover, b.Namespace, b.required[b.mover.database]}]
	return slices.ContainsFunc(nodes, func(node string) bool { return node != pod.Spec.NodeName })
}

// Obstacle says why a refused pod would stay on its node, or is empty if its operator would move it.
func (o *Operators) Obstacle(refusal Refusal, pod *Pod) string {
	switch b := refusal.Budgets[0]; {
	case refusal.Reason == Overlap || b.mover == nil:
		return refusal.Why()
	case b.mover.can(o, b, pod):
		return ""
	default:
		return refusal.Why() + ", and " + b.mover.unable
	}
}

const machineGroup, machineKind = "kubevirt.io", "VirtualMachineInstance"

// Machine is the part of a VirtualMachineInstance that is decoded.
type Machine struct {
	Metadata struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec struct {
		EvictionStrategy string `json:"evictionStrategy"`
	} `json:"spec"`
	Status struct {
		Conditions []Condition `json:"conditions"`
	} `json:"status"`
}

type machine struct {
	// migrates is true if an eviction starts a migration, and insists if nothing else will get it off its node.
	migrates, insists bool
}

// NoteMachine remembers whether a virtual machine can migrate.
func (o *Operators) NoteMachine(m *Machine) {
	if o.machines == nil {
		o.machines = map[types.NamespacedName]machine{}
	}
	able, strategy := slices.Contains(m.Status.Conditions, Condition{"LiveMigratable", metav1.ConditionTrue}), m.Spec.EvictionStrategy
	o.machines[types.NamespacedName{Namespace: m.Metadata.Namespace, Name: m.Metadata.Name}] = machine{
		migrates: able && strategy != "External" && strategy != "None",
		insists:  strategy == "LiveMigrate" || able && strategy == "LiveMigrateIfPossible",
	}
}

// RunsMachine reports whether the pod is a virtual machine's.
func (p *Pod) RunsMachine() bool { return p.Owners.Of(machineGroup, machineKind) != nil }

// MustMigrate reports whether the pod leaves its node only by a live migration, and whether it is able to.
// From KubeVirt 1.6 there is no budget to show this, and its webhook alone refuses the eviction.
func (o *Operators) MustMigrate(pod *Pod) (must, able bool) {
	owner := pod.Owners.Of(machineGroup, machineKind)
	if owner == nil || !pod.Guarded() {
		return false, false
	}
	m := o.machines[types.NamespacedName{Namespace: pod.Namespace, Name: owner.Name}]
	return m.insists, m.migrates
}
