package rehearse

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/spokewatch/spokewatch/internal/eviction"
)

// Cluster is what is known of a cluster's nodes and pods.
type Cluster struct {
	// VolumesUnread is true if the credentials may not list claims or volumes.
	VolumesUnread bool

	// now is by the cluster's clock.
	now    time.Time
	nodes  []*node
	byName map[string]*node
	pods   []*pod
	// ordered has the pods of StatefulSets, with nil for one that has no node.
	ordered   map[types.NamespacedName]*pod
	budgets   *eviction.Budgets
	operators eviction.Operators
	// claims gives the name of each claim's volume, and volumes the nodes that a volume can be used on.
	claims  map[types.NamespacedName]string
	volumes map[string]*volume
}

func newCluster() *Cluster {
	return &Cluster{
		byName: map[string]*node{}, ordered: map[types.NamespacedName]*pod{}, claims: map[types.NamespacedName]string{}, volumes: map[string]*volume{},
	}
}

// amounts are in thousandths, which holds CPU exactly and any real amount of memory.
type amounts map[corev1.ResourceName]int64

func amountsOf(list corev1.ResourceList) amounts {
	all := make(amounts, len(list)+1)
	for name, quantity := range list {
		if value := quantity.MilliValue(); value > 0 {
			all[name] = value
		}
	}
	return all
}

type node struct {
	// Node has only a name, labels and taints, for Kubernetes' helpers to look at.
	corev1.Node
	down bool
	free amounts
	pods []*pod
}

// cordon is the taint that a pod must tolerate to be put on a node that is being drained.
var cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

func (c *Cluster) addNode(object *corev1.Node) {
	n := &node{free: amountsOf(object.Status.Allocatable)}
	n.Name, n.Labels, n.Spec.Taints = object.Name, object.Labels, object.Spec.Taints
	if object.Spec.Unschedulable {
		n.Spec.Taints = append(n.Spec.Taints, cordon)
	}
	for _, condition := range object.Status.Conditions {
		n.down = n.down || condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
	}
	c.nodes, c.byName[n.Name] = append(c.nodes, n), n
}

// podObject is the part of a pod that is decoded. No environment, command or argument is among it.
type podObject struct {
	Metadata eviction.PodMetadata `json:"metadata"`
	Spec     struct {
		NodeName       string                            `json:"nodeName"`
		NodeSelector   map[string]string                 `json:"nodeSelector"`
		Affinity       *corev1.Affinity                  `json:"affinity"`
		Tolerations    []corev1.Toleration               `json:"tolerations"`
		Spread         []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
		InitContainers []container                       `json:"initContainers"`
		Containers     []container                       `json:"containers"`
		Overhead       corev1.ResourceList               `json:"overhead"`
		Resources      *corev1.ResourceRequirements      `json:"resources"`
		Volumes        []struct {
			Claim *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim"`
		} `json:"volumes"`
	} `json:"spec"`
	Status eviction.PodStatus `json:"status"`
}

type container struct {
	Resources     corev1.ResourceRequirements    `json:"resources"`
	RestartPolicy *corev1.ContainerRestartPolicy `json:"restartPolicy"`
	Ports         []corev1.ContainerPort         `json:"ports"`
}

// pod is a pod on a node. Its replacement is taken to ask for the same.
type pod struct {
	eviction.Pod
	node        *node
	requests    amounts
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	claims      []string
	hostPorts   []corev1.ContainerPort
	antiTerms   []corev1.PodAffinityTerm
	// avoids are the rules that it has, and avoidedBy those that select it.
	avoids, avoidedBy []*antiAffinity
	// unmodelled is true if it has a hard rule that a rehearsal does not follow.
	unmodelled bool
}

// addPod keeps little of a pod that has no node, since that neither takes room nor is drained.
func (c *Cluster) addPod(object *podObject) {
	spec := &object.Spec
	n := c.byName[spec.NodeName]
	var p *pod
	if n != nil {
		p = &pod{node: n, tolerations: spec.Tolerations, affinity: nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity)}
	}
	if object.Metadata.Owners.Of("apps", "StatefulSet") != nil {
		c.ordered[types.NamespacedName{Namespace: object.Metadata.Namespace, Name: object.Metadata.Name}] = p
	}
	if p == nil {
		return
	}
	p.PodMetadata, p.Spec.NodeName, p.Status = object.Metadata, n.Name, object.Status
	sized := corev1.Pod{Spec: corev1.PodSpec{
		InitContainers: containersOf(spec.InitContainers), Containers: containersOf(spec.Containers), Overhead: spec.Overhead, Resources: spec.Resources,
	}}
	p.requests = amountsOf(resource.PodRequests(&sized, resource.PodResourcesOptions{}))
	p.requests[corev1.ResourcePods] = 1000
	for _, container := range append(spec.InitContainers, spec.Containers...) {
		for _, port := range container.Ports {
			if port.HostPort != 0 {
				p.hostPorts = append(p.hostPorts, port)
			}
		}
	}
	for _, volume := range spec.Volumes {
		if volume.Claim != nil {
			p.claims = append(p.claims, volume.Claim.ClaimName)
		}
	}
	if affinity := spec.Affinity; affinity != nil {
		if affinity.PodAntiAffinity != nil {
			p.antiTerms = affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		}
		p.unmodelled = affinity.PodAffinity != nil && len(affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
	}
	for _, constraint := range spec.Spread {
		p.unmodelled = p.unmodelled || constraint.WhenUnsatisfiable == corev1.DoNotSchedule
	}
	if n.pods = append(n.pods, p); p.Finished() {
		return
	}
	for name, amount := range p.requests {
		n.free[name] -= amount
	}
	c.pods = append(c.pods, p)
	c.operators.NotePod(&p.Pod)
}

func containersOf(decoded []container) (containers []corev1.Container) {
	for _, c := range decoded {
		containers = append(containers, corev1.Container{Resources: c.Resources, RestartPolicy: c.RestartPolicy})
	}
	return containers
}

// claimObject and volumeObject are the parts that are decoded of a PersistentVolumeClaim and a PersistentVolume.
type claimObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		VolumeName string `json:"volumeName"`
	} `json:"spec"`
}

type volumeObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		NodeAffinity *corev1.VolumeNodeAffinity `json:"nodeAffinity"`
	} `json:"spec"`
}
