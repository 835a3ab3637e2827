package webhook

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestRequestsThatAreNotAPodCreation(t *testing.T) {
	r := newRig(t, pinnedTo("a"))
	tests := map[string]struct {
		edit    func(*admission.Request)
		problem string
	}{
		"update":       {func(r *admission.Request) { r.Operation = admissionv1.Update }, ""},
		"subresource":  {func(r *admission.Request) { r.SubResource = "status" }, ""},
		"another kind": {func(r *admission.Request) { r.Kind.Kind = "Secret" }, ""},
		"no request":   {func(r *admission.Request) { *r = admission.Request{} }, "no request.uid"},
		"no namespace": {func(r *admission.Request) { r.Namespace = "" }, "no request.namespace"},
		"no object":    {func(r *admission.Request) { r.Object.Raw = nil }, "no request.object"},
		"not a pod":    {func(r *admission.Request) { r.Object.Raw = []byte(`{"spec": 7}`) }, "request.object is not a Pod"},
	}
	for name, test := range tests {
		request := creationOf([]byte(`{"spec": {}}`))
		test.edit(&request)
		response := r.Handle(t.Context(), request)
		if response.Allowed != (test.problem == "") || !strings.Contains(response.Result.Message, test.problem) || len(response.Patches) > 0 {
			t.Errorf("%s: got %v with patches %v", name, response.Result, response.Patches)
		}
	}
}

func TestNothingIsDecidedBeforeTheNodesAreKnown(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	response := newHandler(fake.NewClientset(pinnedTo("")), nil).Handle(ctx, creationOf([]byte(`{"spec": {}}`)))
	if response.Allowed || !strings.Contains(response.Result.Message, "have not been listed yet") {
		t.Errorf("got %v", response.Result)
	}
}

func TestFieldsOfNewerServersSurvive(t *testing.T) {
	raw := []byte(`{"metadata": {"namespace": "not-the-requests"}, "spec": {"future": 1,
		"containers": [{"name": "web", "future": 2}],
		"topologySpreadConstraints": [
			{"topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule", "minDomains": 3, "future": 3}],
		"affinity": {"future": 4, "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [
			{"future": 5, "matchExpressions": [{"key": "disk", "operator": "Exists", "future": 6}]}]}}}}}`)
	got := patched(t, raw, newRig(t, pinnedTo("zone-a")).Handle(t.Context(), creationOf(raw)))
	if bytes.Count(got, []byte("future")) != 6 || !bytes.Contains(got, []byte("zone-a")) || bytes.Contains(got, []byte("minDomains")) {
		t.Errorf("got %s", got)
	}
}

func TestDemandsThatOnlyNodesReveal(t *testing.T) {
	gpu := func(n *corev1.Node) { n.Labels["gpu"] = "yes" }
	r := newRig(t, pinnedTo("a"), worker("a1", "a"), worker("b1", "b", gpu), worker("n1", ""))
	type term = corev1.NodeSelectorTerm
	notIn := func(key, value string) []corev1.NodeSelectorRequirement {
		return []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: []string{value}}}
	}
	tests := map[string]struct {
		spec   corev1.PodSpec
		demand string
	}{
		"nodeName in the zone":   {corev1.PodSpec{NodeName: "a1"}, ""},
		"nodeName not yet known": {corev1.PodSpec{NodeName: "new"}, ""},
		"nodeName elsewhere":     {corev1.PodSpec{NodeName: "b1"}, `node "b1" in zone "b"`},
		"nodeName in no zone":    {corev1.PodSpec{NodeName: "n1"}, `node "n1", which has no zone,`},
		"host label":             {corev1.PodSpec{NodeSelector: map[string]string{hostKey: "b1"}}, `nodes in zone "b"`},
		"matchFields":            {requiring(term{MatchFields: in("metadata.name", "b1")}, term{}), `nodes in zone "b"`},
		"CSI key":                {requiring(term{MatchExpressions: in(csiKey, "b")}), `nodes in zone "b"`},
		"hosts in both zones":    {requiring(term{MatchExpressions: in(hostKey, "a1", "b1")}), ""},
		"a kind of node":         {corev1.PodSpec{NodeSelector: map[string]string{"gpu": "yes"}}, ""},
		"a host or a kind":       {requiring(term{MatchExpressions: in(hostKey, "b1")}, term{MatchExpressions: in("gpu", "yes")}), ""},
		"avoiding the zone":      {requiring(term{MatchExpressions: notIn(zoneKey, "a")}), `a zone other than "a"`},
		"by a label it lacks":    {requiring(term{MatchExpressions: notIn(betaKey, "a")}), ""},
		"avoiding a host":        {requiring(term{MatchExpressions: notIn(hostKey, "a1")}), ""},
	}
	for name, test := range tests {
		response, _ := r.admit(t, &corev1.Pod{Spec: test.spec})
		if test.demand == "" && (!response.Allowed || len(response.Patches) == 0) || test.demand != "" &&
			(response.Result.Code != http.StatusForbidden || !strings.Contains(response.Result.Message, test.demand+` but is pinned to zone "a"`)) {
			t.Errorf("%s: got %v", name, response.Result)
		}
	}
}

func TestPinToAZoneWithoutNodesWarns(t *testing.T) {
	response, _ := newRig(t, pinnedTo("typo"), worker("a1", "a")).admit(t, &corev1.Pod{})
	if len(response.Patches) == 0 || !strings.Contains(strings.Join(response.Warnings, ""), `zone "typo", which has no node`) {
		t.Errorf("got patches %v and warnings %q", response.Patches, response.Warnings)
	}
}

func TestPinThatLeavesNoSuitableNodeWarns(t *testing.T) {
	r := newRig(t, pinnedTo("a"), worker("a1", "a"), worker("a2", "a", labelled("disk", "ssd"), tainted("reserved")),
		worker("b1", "b", labelled("gpu", "yes"), labelled("disk", "ssd"), withID))
	for name, test := range map[string]struct {
		spec corev1.PodSpec
		want bool
	}{
		"a kind of node":      {corev1.PodSpec{NodeSelector: map[string]string{"gpu": "yes"}}, true},
		"a taint":             {corev1.PodSpec{NodeSelector: map[string]string{"disk": "ssd"}}, true},
		"a key to spread on":  {corev1.PodSpec{TopologySpreadConstraints: []corev1.TopologySpreadConstraint{{TopologyKey: idKey, WhenUnsatisfiable: corev1.DoNotSchedule}}}, true},
		"not the pin's doing": {corev1.PodSpec{NodeSelector: map[string]string{"gpu": "many"}}, false},
	} {
		response, _ := r.admit(t, &corev1.Pod{Spec: test.spec})
		if !response.Allowed || strings.Contains(strings.Join(response.Warnings, ""), `zone "a", where no node suits it`) != test.want {
			t.Errorf("%s: got %v and warnings %q", name, response.Result, response.Warnings)
		}
	}
}

func TestUnscopedRuleGetsAnEventOnlyIfItCanStall(t *testing.T) {
	for name, test := range map[string]struct {
		selector    map[string]string
		maxReplicas string
		dryRun      bool
		events      int
	}{
		"unscoped":  {map[string]string{"tier": "front"}, "4", false, 1},
		"scoped":    {map[string]string{"app": "web"}, "4", false, 0},
		"no surge":  {map[string]string{"tier": "front"}, "3", false, 0},
		"a dry run": {map[string]string{"tier": "front"}, "4", true, 0},
	} {
		replicaSet := webReplicaSet()
		replicaSet.Annotations = map[string]string{"deployment.kubernetes.io/desired-replicas": "3", "deployment.kubernetes.io/max-replicas": test.maxReplicas}
		r := newRig(t, shop(map[string]string{wellknown.LabelZoneSpread: spreadScope}), replicaSet)
		request := creationOf(encode(t, avoidingOwnKind(zoneKey, test.selector)))
		request.DryRun = &test.dryRun
		if response := r.Handle(t.Context(), request); !response.Allowed || len(r.recorder.Events) != test.events {
			t.Errorf("%s: got %v and %d events", name, response.Result, len(r.recorder.Events))
		}
	}
}

func webReplicaSet() *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-abc", UID: "uid-1", OwnerReferences: ownedBy("Deployment", "web")},
		Spec:       appsv1.ReplicaSetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web", revisionKey: "abc"}}},
	}
}

func webPod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Labels:          map[string]string{"app": "web", "tier": "front", revisionKey: "abc"},
		OwnerReferences: ownedBy("ReplicaSet", "web-abc"),
	}}
}

func TestOnlyADeploymentsPodsAreSpread(t *testing.T) {
	const byDeployment, byPodLabels = "app=web,pod-template-hash=abc", "app=web,pod-template-hash=abc,tier=front"
	tests := map[string]struct {
		edit func(*corev1.Pod, *appsv1.ReplicaSet)
		want string
	}{
		"Deployment":          {func(*corev1.Pod, *appsv1.ReplicaSet) {}, byDeployment},
		"ReplicaSet is gone":  {func(_ *corev1.Pod, set *appsv1.ReplicaSet) { set.Name = "other" }, byPodLabels},
		"its name was reused": {func(_ *corev1.Pod, set *appsv1.ReplicaSet) { set.UID = "uid-2" }, byPodLabels},
		"bare ReplicaSet":     {func(_ *corev1.Pod, set *appsv1.ReplicaSet) { set.OwnerReferences = nil }, ""},
		"StatefulSet":         {func(pod *corev1.Pod, _ *appsv1.ReplicaSet) { pod.OwnerReferences = ownedBy("StatefulSet", "web") }, ""},
		"DaemonSet":           {func(pod *corev1.Pod, _ *appsv1.ReplicaSet) { pod.OwnerReferences = ownedBy("DaemonSet", "web") }, ""},
		"bare pod":            {func(pod *corev1.Pod, _ *appsv1.ReplicaSet) { pod.OwnerReferences = nil }, ""},
		"no hash":             {func(pod *corev1.Pod, _ *appsv1.ReplicaSet) { delete(pod.Labels, revisionKey) }, ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pod, replicaSet := webPod(), webReplicaSet()
			test.edit(pod, replicaSet)
			response, pod := newRig(t, shop(map[string]string{wellknown.LabelZoneSpread: spreadEnsure}), replicaSet).admit(t, pod)
			got := ""
			for _, constraint := range pod.Spec.TopologySpreadConstraints {
				got += metav1.FormatLabelSelector(constraint.LabelSelector)
			}
			if !response.Allowed || got != test.want {
				t.Errorf("got %v and selector %q, want %q", response.Result, got, test.want)
			}
		})
	}
}

func pinnedAndSpread(mode string) *corev1.Namespace {
	return shop(map[string]string{wellknown.LabelEnforceZone: "a", wellknown.LabelZoneSpread: mode})
}

func TestReplicaSetIsReadOnce(t *testing.T) {
	r := newRig(t, pinnedAndSpread(spreadEnsure), webReplicaSet())
	_, first := r.admit(t, webPod())
	_, second := r.admit(t, webPod())
	if diff := cmp.Diff([]string{"get replicasets"}, r.calls()) + cmp.Diff(first, second); diff != "" {
		t.Error(diff)
	}
}

func TestTroubleWithSpreadingCostsNeitherThePodNorItsPin(t *testing.T) {
	for mode, want := range map[string]string{spreadEnsure: "etcd is slow", "true": `must be "scope" or "ensure", not "true"`} {
		r := newRig(t, pinnedAndSpread(mode), worker("a1", "a"))
		r.failing("get", "replicasets", errors.New("etcd is slow"))
		response, pod := r.admit(t, webPod())
		if pod.Spec.Affinity == nil || pod.Spec.TopologySpreadConstraints != nil || len(response.Warnings) != 1 || !strings.Contains(response.Warnings[0], want) {
			t.Errorf("%s: got warnings %q and spec %v", mode, response.Warnings, pod.Spec)
		}
	}
}
