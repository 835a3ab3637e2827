package drains

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spokewatch/spokewatch/test/internal/scheduling"
)

// deadlockedPool has two pods that select its first node alone.
func deadlockedPool(t *testing.T, cluster *scheduling.Cluster) *pool {
	p := &pool{Cluster: cluster, t: t, name: "deadlock", nodes: []string{"deadlock-0"}}
	must(t, p.CreateNamespace(t.Context(), p.name, nil))
	must(t, p.Client.Create(t.Context(), scheduling.NewNode(p.nodes[0], "")))
	must(t, p.Client.Create(t.Context(), scheduling.NewDeployment(p.name, 2, func(spec *corev1.PodSpec) {
		spec.NodeSelector = map[string]string{corev1.LabelHostname: p.nodes[0]}
	})))
	must(t, p.Client.Create(t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: scheduling.WebSelector(), MaxUnavailable: new(intstr.FromInt32(1))},
	}))
	return p
}

// generatePool makes a few small nodes, and workloads that nearly fill them.
func generatePool(t *testing.T, cluster *scheduling.Cluster, seed int) *pool {
	d := diceOf(seed)
	p := &pool{Cluster: cluster, t: t, name: fmt.Sprint("seed-", seed)}
	must(t, p.CreateNamespace(t.Context(), p.name, nil))
	for i := range 2 + d.IntN(3) {
		node := scheduling.NewNode(fmt.Sprint(p.name, "-", i), pick(d, "a", "b"))
		node.Labels["pool"], node.Labels["disk"] = p.name, pick(d, "fast", "slow")
		node.Status.Capacity[corev1.ResourceCPU] = resource.MustParse(pick(d, "3", "4", "6"))
		node.Status.Capacity[corev1.ResourceMemory] = resource.MustParse(pick(d, "6Gi", "16Gi"))
		if i > 1 && d.oneIn(3) {
			node.Spec.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
		}
		must(t, p.Client.Create(t.Context(), node))
		p.nodes = append(p.nodes, node.Name)
	}
	replicas := make([]int32, 2+d.IntN(3))
	for i := range replicas {
		replicas[i] = p.generateWorkload(d, fmt.Sprint("app", i))
	}
	p.settle()
	for i := range replicas {
		if !d.oneIn(5) {
			p.generateBudget(d, fmt.Sprint("app", i), replicas[i])
		}
	}
	load := map[string]int{}
	for _, node := range p.nodes {
		load[node] = len(p.podsOn(node))
	}
	slices.SortStableFunc(p.nodes, func(a, b string) int { return load[b] - load[a] })
	return p
}

func (p *pool) generateWorkload(d dice, app string) (replicas int32) {
	t, ctx := p.t, p.t.Context()
	meta := metav1.ObjectMeta{Namespace: p.name, Name: app, Labels: map[string]string{"app": app}}
	selector, replicas := &metav1.LabelSelector{MatchLabels: meta.Labels}, int32(2+d.IntN(4))
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: p.generateSpec(d, selector)}
	if d.oneIn(25) {
		template.Annotations = map[string]string{scheduling.Behaviour: scheduling.Crashing}
	}
	switch kind := d.IntN(12); {
	case kind == 0:
		for i := range replicas {
			pod := &corev1.Pod{ObjectMeta: *meta.DeepCopy(), Spec: *template.Spec.DeepCopy()}
			pod.Name = fmt.Sprint(app, "-", i)
			must(t, p.Client.Create(ctx, pod))
		}
	case kind < 5:
		set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas: &replicas, Selector: selector, Template: template,
			PodManagementPolicy: pick(d, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
		}}
		if !d.oneIn(3) {
			set.Spec.VolumeClaimTemplates = p.generateVolumes(d, app, replicas)
		}
		must(t, p.Client.Create(ctx, set))
	default:
		must(t, p.Client.Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}}))
	}
	return replicas
}

// generateBudget mostly allows a disruption or two, however many pods have found a node, since a budget
// that allows none makes for a short drain.
func (p *pool) generateBudget(d dice, app string, replicas int32) {
	pods, err := p.Pods(p.t.Context(), p.name)
	must(p.t, err)
	healthy := int32(len(slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Labels["app"] != app || !ready(&pod) })))
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.name, Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}},
	}
	switch allowed := pick[int32](d, 1, 1, 1, 2); {
	case d.oneIn(8):
		budget.Spec.MinAvailable = new(intstr.Parse(pick(d, "2", "50%", "100%")))
	case d.oneIn(2):
		budget.Spec.MinAvailable = new(intstr.FromInt32(max(healthy-allowed, 0)))
	default:
		budget.Spec.MaxUnavailable = new(intstr.FromInt32(replicas - healthy + allowed))
	}
	must(p.t, p.Client.Create(p.t.Context(), budget))
}

func (p *pool) generateSpec(d dice, own *metav1.LabelSelector) corev1.PodSpec {
	spec := scheduling.NewPod(p.name).Spec
	spec.NodeSelector, spec.Affinity = map[string]string{"pool": p.name}, &corev1.Affinity{}
	spec.Containers[0].Resources.Requests = corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(pick(d, "250m", "500m", "1", "1500m")), corev1.ResourceMemory: resource.MustParse(pick(d, "512Mi", "1Gi", "2Gi")),
	}
	apart := func(key string, from *metav1.LabelSelector) {
		spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: key, LabelSelector: from}}}
	}
	switch d.IntN(16) {
	case 0:
		apart(corev1.LabelHostname, own)
	case 1:
		apart(pick(d, corev1.LabelHostname, corev1.LabelTopologyZone), &metav1.LabelSelector{MatchLabels: map[string]string{"app": "app0"}})
	case 2:
		spec.NodeSelector["disk"] = "fast"
	case 3:
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: nodesWith(corev1.LabelTopologyZone, "a")}
	case 4:
		spec.Tolerations = []corev1.Toleration{{Key: pick(d, "dedicated", ""), Operator: corev1.TolerationOpExists}}
	case 5:
		spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	case 6:
		spec.InitContainers = []corev1.Container{{Name: "init", Image: "init", Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}}}}
	}
	return spec
}

func nodesWith(key, value string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}
}

// generateVolumes gives each pod of a StatefulSet a volume in one zone, or on one node.
func (p *pool) generateVolumes(d dice, app string, replicas int32) []corev1.PersistentVolumeClaim {
	size, modes := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	for i := range replicas {
		claim := fmt.Sprint("data-", app, "-", i)
		must(p.t, p.Client.Create(p.t.Context(), &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: p.name + "-" + claim},
			Spec: corev1.PersistentVolumeSpec{
				Capacity: size, AccessModes: modes, ClaimRef: &corev1.ObjectReference{Namespace: p.name, Name: claim},
				PersistentVolumeSource: corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}},
				NodeAffinity: &corev1.VolumeNodeAffinity{
					Required: pick(d, nodesWith(corev1.LabelTopologyZone, pick(d, "a", "b")), nodesWith(corev1.LabelHostname, pick(d, p.nodes[:2]...))),
				},
			},
		}))
	}
	return []corev1.PersistentVolumeClaim{{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}}
}
