package cli_test

import (
	"context"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestNoClusterIsListedAsReadyOnceItsAgentHasStopped(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	agent := leader(scene)
	scene.Add("c", scene.Simulate(fixture.ThreeZone()).Kubeconfig()).Expect(testbed.Labels{"upgrade-ready": "true"})
	ask := []string{"upgrades", "-n", scene.Namespace, "--ready", "-o", "name"}
	run(t, ask...).exits(0).says("").prints("c")

	must(t, agent.Stop())
	run(t, ask...).exits(1).says("no running hub agent covers 1 cluster").printsExactly()
}

func TestStatusWarnsOfAMirrorThatHasBeenTurnedOff(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	name := scene.Namespace
	managed := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, hub.Client.Create(t.Context(), managed))
	t.Cleanup(func() { must(t, hub.Client.Delete(context.Background(), managed)) })
	mirroring := leader(scene, "--mirror-managed-clusters")
	scene.Add(name, scene.Simulate(fixture.ThreeZone()).Kubeconfig())
	wait.Eventually(t, func() error {
		must(t, hub.Client.Get(t.Context(), client.ObjectKeyFromObject(managed), managed))
		return testbed.LabelsOf(managed.Labels).Check(testbed.Labels{"upgrade-ready": "true"})
	})
	run(t, "status", "-n", name).exits(0).says("")

	must(t, mirroring.Stop())
	scene.ExpectMetric(leader(scene), "spokewatch_connections", 1)
	run(t, "status", "-n", name).exits(0).says("no hub agent mirrors to ManagedCluster " + name)
}
