package cli_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func TestAStuckDrainIsNamedDownToItsPod(t *testing.T) {
	t.Parallel()
	ago := time.Now().Add(-2 * time.Hour)
	objects := func() *fixture.Spoke {
		return fixture.ThreeZone().WithPools().WithBudget("shop", "db", 1, 0, ago).WithPod("shop", "db-0", "db", "worker-4").
			WithBudget("another", "db", 1, 0, ago).WithPod("another", "db-0", "db", "worker-3").
			WithPod("ci", "bare", "bare", "worker-5", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
	}
	scene := hub.NewScene(t)
	spoke := scene.Simulate(objects())
	agent := leader(scene)
	cluster := scene.Add("c", spoke.Kubeconfig())
	cluster.Expect(testbed.Labels{"upgrade-ready": "false"})
	run(t, "status", "c", "-n", scene.Namespace).exits(0).prints("pod shop/db-0 on node worker-4")
	run(t, "rehearse", "c", "-n", scene.Namespace).exits(3).prints("NODE FINDING POD WHY",
		"worker-4 blocked shop/db-0 budget shop/db allows no disruption", "worker-5 lost ci/bare", "6 nodes rehearsed: 4 would drain, 2 would hang.", "Not modelled")
	run(t, "rehearse", scene.Namespace+"/c", "--node", " Worker-5", "-o", "name").exits(0).printsExactly("worker-5")
	run(t, "rehearse", "c", "-n", scene.Namespace, "--node", "nowhere").exits(1).says(`no node "nowhere"`)
	run(t, "rehearse", "-n", scene.Namespace).exits(2).says("needs the NAME")

	spoke.Set(objects().Rolling("worker").Draining("worker", "worker-4", ago))
	expectInReport(cluster, `"pod":"shop/db-0","budget":"shop/db"`)
	run(t, "updates", "-n", scene.Namespace).exits(0).prints("node worker-4 (draining for 12", "on pod shop/db-0: budget shop/db allows no disruption)")
	writes := cluster.SettledWrites()
	must(t, agent.Stop())
	leader(scene)
	if after := cluster.SettledWrites(); after != writes {
		t.Errorf("a restart wrote %d times", after-writes)
	}

	spoke.Set(objects().Rolling("worker").Draining("worker", "worker-5", ago).WithPod("ci", "job", "job", "worker-5", fixture.Terminating(ago)))
	expectInReport(cluster, "on pod ci/job: it is still terminating long past its grace")
}

func TestWhatOnlyPodsCanTell(t *testing.T) {
	t.Parallel()
	ago := time.Now().Add(-time.Hour)
	plain := func() *fixture.Spoke { return fixture.ThreeZone().WithPools() }
	crashing := plain().WithBudget("shop", "db", 0, 0, ago).WithPod("shop", "db-0", "db", "worker-3", fixture.Crashing)
	crashing.Budgets[0].Status.ExpectedPods, crashing.Budgets[0].Status.DesiredHealthy = 1, 1
	overlap := plain().WithBudget("shop", "db", 2, 1, time.Now()).WithBudget("shop", "all", 2, 1, time.Now()).WithPod("shop", "db-0", "db", "worker-3")
	overlap.Budgets[1].Spec.Selector = &metav1.LabelSelector{}
	database := plain().WithBudget("shop", "db", 1, 0, ago)
	database.Budgets[0].OwnerReferences = []metav1.OwnerReference{{APIVersion: "postgresql.cnpg.io/v1", Kind: "Cluster", Name: "db"}}
	for node, role := range map[string]string{"worker-3": "primary", "worker-4": "replica"} {
		database.WithPod("shop", role, "db", node, func(pod *corev1.Pod) {
			pod.Labels = map[string]string{"cnpg.io/cluster": "db", "cnpg.io/instanceRole": role}
		})
	}
	database.Budgets[0].Spec.Selector.MatchLabels = map[string]string{"cnpg.io/cluster": "db", "cnpg.io/instanceRole": "primary"}
	scene := hub.NewScene(t)
	for name, c := range map[string]struct {
		objects          *fixture.Spoke
		verdict, without string
	}{
		"crashing": {crashing, "false", "unknown"}, "overlap": {overlap, "false", "unknown"}, "database": {database, "true", "false"},
		"no suspect": {plain().InUse(30, 0).WithBudget("shop", "rolling", 1, 0, time.Now()), "true", "true"},
	} {
		spoke := scene.Simulate(c.objects)
		kubeconfig := writeFile(t, spoke.Kubeconfig())
		verdict := func() string {
			return testbed.LabelsOf(decode[inspection](runWith(t, kubeconfig, "inspect", "-o", "json").exits(0)).Labels)["upgrade-ready"]
		}
		with, lists := verdict(), spoke.Stats().Requests[simulator.Pods]
		spoke.SetFault(simulator.Pods, simulator.Status(http.StatusForbidden))
		if without := verdict(); with != c.verdict || without != c.without || (lists == 0) != (name == "no suspect") {
			t.Errorf("%s: %s after %d lists of pods, and %s without the right", name, with, lists, without)
		}
	}
}

func expectInReport(cluster *testbed.Cluster, text string) {
	cluster.Await(func(cd *hivev1.ClusterDeployment) error {
		if stored := cd.Annotations[wellknown.AnnotationReport]; !strings.Contains(stored, text) {
			return fmt.Errorf("no %s in %s", text, stored)
		}
		return nil
	})
}
