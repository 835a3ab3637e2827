package hub

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const mirroring = "--mirror-managed-clusters"

// addMirrored is addOpen for a cluster with a ManagedCluster, whose labels expectMirror waits for.
func addMirrored(t *testing.T, scene *testbed.Scene) (_ *testbed.Cluster, _ *simulator.Spoke, expectMirror func(labels)) {
	key := client.ObjectKey{Name: scene.Namespace}
	must(t, hub.Client.Create(t.Context(), &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}))
	expectMirror = func(want labels) {
		t.Helper()
		wait.Eventually(t, func() error {
			var managed clusterv1.ManagedCluster
			must(t, hub.Client.Get(t.Context(), key, &managed))
			return testbed.LabelsOf(managed.Labels).Check(want)
		})
	}
	cluster, spoke := addOpen(scene, key.Name)
	expectMirror(facts("current"))
	return cluster, spoke, expectMirror
}

func TestTeardownClosesTheGatesWithOneLastWrite(t *testing.T) {
	scene := newScene(t)
	agent := scene.Agent(mirroring)
	cluster, spoke, expectMirror := addMirrored(t, scene)
	cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Finalizers = []string{hivev1.FinalizerDeprovision} })
	must(t, hub.Client.Delete(t.Context(), cluster.Get()))
	cluster.ExpectExactly(facts("deleting"))
	expectMirror(facts("deleting"))
	expectDisconnected(t, spoke)

	cluster.ExpectQuiet(time.Second, func() {
		spoke.Set(blocked())
		cluster.SetPower(hivev1.ClusterPowerStateStopping)
		cluster.Annotate("example.com/note", "going")
		must(t, agent.Stop())
		scene.Agent(mirroring)
	})
	if dials := spoke.Stats().Dials; dials != 1 {
		t.Errorf("%d dials, want none after the deletion", dials)
	}
}

func TestAManagedClusterThatLosesItsClusterDeploymentIsStale(t *testing.T) {
	scene := newScene(t)
	agent := scene.Agent(mirroring)
	cluster, spoke, expectMirror := addMirrored(t, scene)
	must(t, hub.Client.Delete(t.Context(), cluster.Get()))
	expectMirror(facts("stale"))
	expectDisconnected(t, spoke)

	// The Secret is still there. This time no agent sees the deletion.
	scene.Add(cluster.Key.Name, nil)
	expectMirror(facts("current"))
	must(t, agent.Stop())
	must(t, hub.Client.Delete(t.Context(), cluster.Get()))
	scene.Agent(mirroring)
	expectMirror(facts("stale"))
}

func TestAManagedClusterOfAnotherAgentIsLeftAlone(t *testing.T) {
	scene := newScene(t)
	owner := scene.Agent(mirroring)
	_, _, expectMirror := addMirrored(t, scene)
	must(t, owner.Stop())

	// This agent's cache has the ManagedCluster and no ClusterDeployment, as it would after a deletion.
	scene.Agent(mirroring, "--selector=canary")
	addOpen(scene, "canary", canary)
	scene.AwaitIdle()
	expectMirror(facts("current"))
}

func TestARefusedClusterDeploymentDoesNotHoldBackItsManagedCluster(t *testing.T) {
	scene := newScene(t)
	var refusing, reviewed atomic.Bool
	stop, err := hub.RejectAgent(t.Context(), scene.Namespace, func(string) bool {
		reviewed.Store(true)
		return refusing.Load()
	})
	t.Cleanup(stop)
	must(t, err)
	scene.Agent(mirroring)
	cluster, spoke, expectMirror := addMirrored(t, scene)
	wait.Eventually(t, func() error {
		if cluster.Resync(); !reviewed.Load() {
			return errors.New("the hub does not call the webhook")
		}
		return nil
	})

	refusing.Store(true)
	spoke.Set(blocked())
	expectMirror(closed)
	must(t, spoke.SetNetwork(simulator.Refuse))
	expectMirror(labels{"state": "unreachable"})
	must(t, cluster.Labels().Check(facts("current")))
}

func TestARefusedManagedClusterDoesNotHoldBackItsClusterDeployment(t *testing.T) {
	scene := newScene(t)
	gateway := startGateway(t)
	scene.Agent(mirroring, "--kubeconfig", gateway.Kubeconfig)
	cluster, spoke, expectMirror := addMirrored(t, scene)
	gateway.Intercept(answerWith(http.StatusForbidden, func(r *http.Request) bool {
		return r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/managedclusters/")
	}))
	spoke.Set(blocked())
	cluster.Expect(closed)
	spoke.Set(blocked().Running("4.18.10"))
	if got := cluster.Resync().Labels[wellknown.LabelVersion]; got != "4.18.10" {
		t.Errorf("the version is %s after a resync, want 4.18.10", got)
	}
	expectMirror(facts("current"))

	gateway.Intercept(nil)
	expectMirror(closed)
}
