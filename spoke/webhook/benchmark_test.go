package webhook

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// BenchmarkPinnedNamespace times the HTTP handler, from request bytes to response bytes, for a
// Deployment's pod that is pinned, relaxed and spread. The reads for a claim are answered from memory.
func BenchmarkPinnedNamespace(b *testing.B) {
	ctrllog.SetLogger(logr.Discard())
	pod := webPod()
	pod.Spec = requiring(corev1.NodeSelectorTerm{MatchExpressions: in(csiKey, "a", "b")})
	pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
		{TopologyKey: zoneKey, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
	}}
	for i := range 3 {
		container := corev1.Container{Name: fmt.Sprint("container-", i), Image: "example.com/shop/web:1.2.3"}
		for j := range 30 {
			container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", j), Value: "a value of some ordinary length"})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}

	for _, size := range []struct{ nodes, claims int }{{6, 0}, {500, 0}, {500, 1}} {
		b.Run(fmt.Sprintf("nodes=%d,claims=%d", size.nodes, size.claims), func(b *testing.B) {
			pod.Spec.Volumes = mounting("data-pv-0").Spec.Volumes[:size.claims]
			request := creationOf(encode(b, pod))
			body := encode(b, admissionv1.AdmissionReview{
				TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
				Request:  &request.AdmissionRequest,
			})
			objects := []runtime.Object{pinnedAndSpread(spreadEnsure), webReplicaSet(), claimOf("pv-0"), volumesIn(in(csiKey, "a"))[0]}
			for i := range size.nodes {
				objects = append(objects, worker(fmt.Sprint("node-", i), []string{"a", "b", "c"}[i%3]))
			}
			r := newRig(b, objects...)
			r.admit(b, pod) // The first pod of a revision reads its ReplicaSet.
			r.client.ClearActions()
			server := &admission.Webhook{Handler: r.handler}

			var times []time.Duration
			for b.Loop() {
				request, response := httptest.NewRequest(http.MethodPost, "/mutate-pods", bytes.NewReader(body)), httptest.NewRecorder()
				request.Header.Set("Content-Type", "application/json")
				start := time.Now()
				server.ServeHTTP(response, request)
				times = append(times, time.Since(start))
				if !bytes.Contains(response.Body.Bytes(), []byte(`"patch":`)) {
					b.Fatalf("no patch in %s", response.Body)
				}
			}
			if calls := r.calls(); len(calls) != 2*size.claims*len(times) {
				b.Fatalf("made %d API calls", len(calls))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
			b.ReportMetric(times[len(times)*99/100].Seconds()*1000, "p99-ms")
			b.ReportMetric(float64(len(body)), "request-bytes")
		})
	}
}
