package drains

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func withNodes(count int) *fixture.Spoke {
	s := fixture.ThreeZone().WithPools()
	for i := range count {
		node := fixture.Node(fmt.Sprint("node-", i), fixture.ZoneA, "worker")
		node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourcePods: resource.MustParse("250")}
		s.Nodes = append(s.Nodes, node)
	}
	return s
}

// BenchmarkReading5000BlockingBudgets runs inspect, which reads a cluster as the agent does.
func BenchmarkReading5000BlockingBudgets(b *testing.B) {
	s := withNodes(5000)
	for i := range 5000 {
		namespace, name := fmt.Sprint("team-", i/10), fmt.Sprint("db-", i)
		s.WithBudget(namespace, name, 1, 0, time.Now().Add(-time.Hour)).WithPod(namespace, name, name, fmt.Sprint("node-", i), fixture.RealSizedPod)
	}
	measure(b, s, "pod team-0/db-0 on node node-0", "inspect")
}

// BenchmarkRehearsing15000Pods has nearly full nodes, and workloads of five pods that share a node or avoid each other.
func BenchmarkRehearsing15000Pods(b *testing.B) {
	s := withNodes(250)
	for i := range 15000 {
		namespace, app, node := fmt.Sprint("team-", i/500), fmt.Sprint("app-", i/5), i%250
		if i%5 == 0 {
			s.WithBudget(namespace, app, 5, 1, time.Now())
		}
		if i >= 7500 {
			node = i / 5 % 250
		}
		s.WithPod(namespace, fmt.Sprint("pod-", i), app, fmt.Sprint("node-", node), fixture.RealSizedPod, func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
			if i < 7500 {
				pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
					{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels}},
				}}}
			}
		})
	}
	measure(b, s, "256 would drain", "rehearse")
}

func measure(b *testing.B, objects *fixture.Spoke, want, command string) {
	spoke, err := simulator.Start(simulator.Encode(objects))
	must(b, err)
	defer spoke.Stop()
	binary, err := program.Spokewatch()
	must(b, err)
	kubeconfig := filepath.Join(b.TempDir(), "kubeconfig")
	must(b, os.WriteFile(kubeconfig, spoke.Kubeconfig(), 0o600))
	for b.Loop() {
		var output strings.Builder
		cmd := exec.CommandContext(wait.Context(b), binary, command, "--kubeconfig", kubeconfig)
		cmd.Stdout = &output
		must(b, cmd.Start())
		// The peak is gone with the process, so it is sampled until then.
		peak := 0.0
		for sample := 0.0; sample >= 0; sample = program.PeakMiB(cmd.Process.Pid) {
			peak = sample
			time.Sleep(10 * time.Millisecond)
		}
		if err := cmd.Wait(); err != nil || !strings.Contains(output.String(), want) {
			b.Fatalf("%v, and no %q in:\n%.3000s", err, want, &output)
		}
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	}
}
