package webhook

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func pinnedTo(zone string) *corev1.Namespace {
	return shop(map[string]string{wellknown.LabelEnforceZone: zone})
}

// auto asks for a pin, and has one unless the zone is empty.
func auto(zone string) *corev1.Namespace {
	namespace := pinnedTo(wellknown.EnforceZoneAuto)
	if zone != "" {
		namespace.Annotations = map[string]string{wellknown.AnnotationPinnedZone: zone}
	}
	return namespace
}

func (r *rig) setOnServer(t *testing.T, namespace *corev1.Namespace) {
	t.Helper()
	must(t, r.client.Tracker().Update(corev1.SchemeGroupVersion.WithResource("namespaces"), namespace, ""))
}

func (r *rig) failing(verb, resource string, err error) {
	r.client.PrependReactor(verb, resource, func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, err })
}

func (r *rig) expectPin(t *testing.T, zone string) {
	t.Helper()
	response, pod := r.admit(t, &corev1.Pod{})
	if diff := cmp.Diff(requiring(corev1.NodeSelectorTerm{MatchExpressions: in(zoneKey, zone)}), pod.Spec); diff != "" {
		t.Errorf("%v: %s", response.Result, diff)
	}
}

func TestPinnedNamespaceNeedsNoAPICall(t *testing.T) {
	labelOverAnnotation := auto("b")
	labelOverAnnotation.Labels = pinnedTo("a").Labels
	for _, namespace := range []*corev1.Namespace{pinnedTo("a"), auto("a"), labelOverAnnotation} {
		r := newRig(t, namespace, worker("a1", "a"))
		r.expectPin(t, "a")
		if calls := r.calls(); calls != nil {
			t.Errorf("got calls %q", calls)
		}
	}
}

func TestAnnotationThatCannotBeAZoneIsRefusedAndKept(t *testing.T) {
	r := newRig(t, auto("us east\n"), worker("a1", "a"))
	response, _ := r.admit(t, &corev1.Pod{})
	want := `the annotation spokewatch.io/pinned-zone of namespace "shop" holds "us east\n"`
	if response.Result.Code != http.StatusForbidden || !strings.Contains(response.Result.Message, want) || r.calls() != nil {
		t.Errorf("got %v and calls %q", response.Result, r.calls())
	}
}

func TestStaleWatchHidesNoPin(t *testing.T) {
	for name, stale := range map[string]*corev1.Namespace{
		"not opted in":     shop(nil),
		"only spreading":   shop(map[string]string{wellknown.LabelZoneSpread: spreadScope}),
		"asking for a pin": pinnedTo(""),
		"auto":             auto(""),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, stale, worker("a1", "a"))
			r.setOnServer(t, pinnedTo("b"))
			r.expectPin(t, "b")
			if diff := cmp.Diff([]string{"get namespaces"}, r.calls()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLoserOfARaceUsesTheStoredPin(t *testing.T) {
	for where, pinned := range map[string]func(string) *corev1.Namespace{
		`"labels":{"spokewatch.io/enforce-zone":"a"}`:     pinnedTo,
		`"annotations":{"spokewatch.io/pinned-zone":"a"}`: auto,
	} {
		r := newRig(t, pinned(""), worker("a1", "a"))
		var patches []string
		r.client.PrependReactor("patch", "namespaces", func(action clienttesting.Action) (bool, runtime.Object, error) {
			patches = append(patches, string(action.(clienttesting.PatchAction).GetPatch()))
			r.setOnServer(t, pinned("b"))
			return true, nil, apierrors.NewConflict(corev1.Resource("namespaces"), "shop", errors.New("modified"))
		})
		r.expectPin(t, "b")
		want := []string{`{"metadata":{"resourceVersion":"7",` + where + `}}`}
		if diff := cmp.Diff(want, patches); diff != "" || len(r.recorder.Events) > 0 {
			t.Errorf("%d events; patches: %s", len(r.recorder.Events), diff)
		}
	}
}

func TestDryRunHasNoSideEffect(t *testing.T) {
	for zone, wantPatch := range map[string]bool{"a": true, "": false} {
		r := newRig(t, pinnedTo(""), worker("n1", zone))
		request := creationOf(encode(t, &corev1.Pod{}))
		request.DryRun = new(true)
		response := r.Handle(t.Context(), request)
		if !response.Allowed || (len(response.Patches) > 0) != wantPatch || slices.Contains(r.calls(), "patch namespaces") || len(r.recorder.Events) > 0 {
			t.Errorf("node in zone %q: got %v, calls %q and %d events", zone, response, r.calls(), len(r.recorder.Events))
		}
	}
}

func claimOf(volume string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "data-" + volume},
		Spec:       corev1.PersistentVolumeClaimSpec{VolumeName: volume},
	}
}

func TestClaimsWithoutAVolumeDoNotCount(t *testing.T) {
	newRig(t, pinnedTo(""), worker("a1", "a"), claimOf(""), claimOf("deleted")).expectPin(t, "a")
}

func TestFailedCallPinsNothingAndAdmitsNothing(t *testing.T) {
	for _, call := range []string{"get namespaces", "list persistentvolumeclaims", "get persistentvolumes", "list pods", "list namespaces", "patch namespaces"} {
		t.Run(call, func(t *testing.T) {
			r := newRig(t, pinnedTo(""), worker("a1", "a"), claimOf("pv-0"))
			verb, resource, _ := strings.Cut(call, " ")
			r.failing(verb, resource, errors.New("etcd is slow"))
			response, _ := r.admit(t, &corev1.Pod{})
			if response.Allowed || response.Result.Code != http.StatusInternalServerError || !strings.Contains(response.Result.Message, "etcd is slow") {
				t.Errorf("got %v", response.Result)
			}
			if calls := r.calls(); calls[len(calls)-1] != call {
				t.Errorf("went on after the failure: %q", calls)
			}
		})
	}
}
