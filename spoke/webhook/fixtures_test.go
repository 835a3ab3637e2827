package webhook

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const (
	zoneKey = corev1.LabelTopologyZone
	betaKey = corev1.LabelFailureDomainBetaZone
	hostKey = corev1.LabelHostname
	csiKey  = "topology.gke.io/zone"
	idKey   = "topology.k8s.aws/zone-id"
)

func worker(name, zone string, edits ...func(*corev1.Node)) *corev1.Node {
	n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{hostKey: name}}}
	if zone != "" {
		n.Labels[zoneKey], n.Labels[csiKey] = zone, zone
	}
	for _, edit := range edits {
		edit(n)
	}
	return n
}

func controlPlane(n *corev1.Node) { n.Labels["node-role.kubernetes.io/control-plane"] = "" }
func onAzure(n *corev1.Node)      { n.Spec.ProviderID = "azure:///subscriptions/0/vm" }
func cordoned(n *corev1.Node)     { n.Spec.Unschedulable = true }

func notReady(n *corev1.Node) {
	n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
}

func betaOnly(n *corev1.Node) {
	n.Labels[betaKey] = n.Labels[zoneKey]
	delete(n.Labels, zoneKey)
}

func labelled(key, value string) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Labels[key] = value }
}

func without(key string) func(*corev1.Node) { return func(n *corev1.Node) { delete(n.Labels, key) } }

func withID(n *corev1.Node) { n.Labels[idKey] = "id-" + n.Labels[zoneKey] }

func tainted(key string) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

func in(key string, values ...string) []corev1.NodeSelectorRequirement {
	return []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}}
}

func requiring(terms ...corev1.NodeSelectorTerm) corev1.PodSpec {
	return corev1.PodSpec{Affinity: &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}}
}

func ownedBy(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: "uid-1", Controller: new(true)}}
}

func shop(labels map[string]string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", ResourceVersion: "7", Labels: labels}}
}

// rig is a handler whose watches have listed the objects once and then fallen behind for good.
type rig struct {
	*handler
	client   *fake.Clientset
	recorder *events.FakeRecorder
}

func newRig(t testing.TB, objects ...runtime.Object) *rig {
	t.Helper()
	r := &rig{client: fake.NewClientset(objects...), recorder: events.NewFakeRecorder(128)}
	r.handler = newHandler(r.client, r.recorder)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	stopped := make(chan error, 1)
	go func() { stopped <- r.watches.run(ctx) }()
	must(t, r.watches.waitUntilSynced(ctx))
	stop()
	select {
	case err := <-stopped:
		must(t, err)
	case <-time.After(time.Minute):
		t.Fatal("the watches did not stop")
	}
	r.client.ClearActions()
	return r
}

// calls lists the API calls made so far, except those of the watches.
func (r *rig) calls() (calls []string) {
	for _, action := range r.client.Actions() {
		if action.GetVerb() != "watch" {
			calls = append(calls, action.GetVerb()+" "+action.GetResource().Resource)
		}
	}
	return calls
}

func creationOf(raw []byte) admission.Request {
	return admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		UID: "1", Kind: podKind, Operation: admissionv1.Create, Namespace: "shop", Object: runtime.RawExtension{Raw: raw},
	}}
}

// admit returns the response, and the pod as the API server would patch it.
func (r *rig) admit(t testing.TB, pod *corev1.Pod) (admission.Response, *corev1.Pod) {
	t.Helper()
	raw := encode(t, pod)
	response := r.Handle(t.Context(), creationOf(raw))
	admitted := &corev1.Pod{}
	must(t, json.Unmarshal(patched(t, raw, response), admitted))
	return response, admitted
}

func patched(t testing.TB, raw []byte, response admission.Response) []byte {
	t.Helper()
	if len(response.Patches) == 0 {
		return raw
	}
	patch, err := jsonpatch.DecodePatch(encode(t, response.Patches))
	must(t, err)
	raw, err = patch.Apply(raw)
	must(t, err)
	return raw
}

func encode[T any](t testing.TB, value T) []byte {
	t.Helper()
	raw, err := json.Marshal(value)
	must(t, err)
	return raw
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
