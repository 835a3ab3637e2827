// Package drains holds what spokewatch says about drains to what Kubernetes does: the real eviction API,
// disruption controller, scheduler, workload controllers and kubectl drain. Only the kubelets are simulated.
package drains

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"math/rand/v2"
	"os/exec"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var (
	firstSeed = flag.Int("seed", 1, "the seed of the first generated namespace or cluster")
	must      = testbed.Must
)

func startCluster(t *testing.T) *scheduling.Cluster {
	t.Helper()
	cluster, err := scheduling.StartWithoutWebhook()
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	return cluster
}

// dice makes the choices of one seed.
type dice struct{ *rand.Rand }

func diceOf(seed int) dice { return dice{rand.New(rand.NewPCG(uint64(seed), 22))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// refused asks the real eviction API, as a dry run.
func refused(t *testing.T, cluster *scheduling.Cluster, pod *corev1.Pod) bool {
	t.Helper()
	eviction := &policyv1.Eviction{
		TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
	}
	body, err := json.Marshal(eviction)
	must(t, err)
	err = cluster.Clientset.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		SetHeader("Content-Type", "application/json").Body(body).MaxRetries(0).Do(t.Context()).Error()
	if err == nil || apierrors.IsNotFound(err) {
		return false
	}
	if !apierrors.IsTooManyRequests(err) && !apierrors.IsInternalError(err) {
		t.Fatalf("evicting %s/%s: %v", pod.Namespace, pod.Name, err)
	}
	return true
}

func ready(pod *corev1.Pod) bool {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

type finding struct{ Node, Finding, Namespace, Pod, Why string }

// rehearse runs the real command, and holds its exit code to its findings.
func rehearse(t testing.TB, kubeconfig string, args ...string) (findings []finding, hangs bool) {
	t.Helper()
	binary, err := program.Spokewatch()
	must(t, err)
	cmd := exec.CommandContext(wait.Context(t), binary, append([]string{"rehearse", "--kubeconfig", kubeconfig, "-o", "json"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if exit, exited := errors.AsType[*exec.ExitError](err); err != nil && (!exited || exit.ExitCode() != 3) {
		t.Fatalf("rehearse: %v\n%s", err, &stderr)
	}
	var answer struct{ Items []finding }
	must(t, json.Unmarshal(output, &answer))
	for _, item := range answer.Items {
		hangs = hangs || item.Finding == "blocked" || item.Finding == "deadlock"
	}
	if hangs != (err != nil) {
		t.Errorf("rehearse ended with %v, and found %+v", err, answer.Items)
	}
	return answer.Items, hangs
}
