package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func electedAgent(scene *testbed.Scene, flags ...string) *testbed.Agent {
	return scene.Agent(append([]string{"--leader-elect", "--leader-election-namespace", testbed.AgentNamespace}, flags...)...)
}

func leasesOf(t *testing.T, scene *testbed.Scene) []coordinationv1.Lease {
	var leases coordinationv1.LeaseList
	must(t, hub.Client.List(t.Context(), &leases, client.MatchingLabels{wellknown.LeaseLabelNamespace: scene.Namespace}))
	return leases.Items
}

func TestAStandbyTakesOverFromALeaderThatDiesOrLeaves(t *testing.T) {
	scene := newScene(t)
	const shortLease = "--leader-election-lease-duration=15s"
	first := electedAgent(scene, shortLease)
	cluster, spoke := addCurrent(scene, "c")
	second := electedAgent(scene, shortLease)
	cluster.ExpectQuiet(2*time.Second, nil)
	if dials := spoke.Stats().Dials; dials != 1 {
		t.Fatalf("%d dials, want none from the standby", dials)
	}

	cluster.ExpectQuiet(time.Second, func() {
		first.Kill()
		scene.ExpectMetric(second, "spokewatch_connections", 1)
	})
	spoke.Set(pinnedAndBlocked().Blocked("SeenByTheSecond", "text"))
	cluster.Expect(labels{"upgrade-blocker": "SeenByTheSecond"})

	must(t, second.Stop())
	expectOpen(t, spoke, 0)
	if leases := leasesOf(t, scene); len(leases) != 1 || *leases[0].Spec.HolderIdentity != "" {
		t.Errorf("the Lease was not released: %+v", leases)
	}
}

func TestEachClusterHasExactlyOneShard(t *testing.T) {
	scene := newScene(t)
	var clusters []*testbed.Cluster
	var spokes []*simulator.Spoke
	for i := range 30 {
		spokes = append(spokes, scene.Simulate(pinnedAndBlocked()))
		clusters = append(clusters, scene.Add(fmt.Sprintf("c%d", i), spokes[i].Kubeconfig()))
	}
	shards := []*testbed.Agent{electedAgent(scene, "--shard=0/2"), electedAgent(scene, "--shard=1/2")}
	for _, cluster := range clusters {
		cluster.ExpectExactly(facts("current"))
	}
	scene.CatchUp()
	for i, cluster := range clusters {
		if dials, writes := spokes[i].Stats().Dials, cluster.Writes(); dials != 1 || writes != 1 {
			t.Errorf("%s: %d dials and %d writes, want one owner", cluster.Key, dials, writes)
		}
	}
	owned := []float64{scene.Metrics(shards[0])["spokewatch_connections"], scene.Metrics(shards[1])["spokewatch_connections"]}
	if owned[0]+owned[1] != 30 || slices.Min(owned) == 0 || len(leasesOf(t, scene)) != 2 {
		t.Errorf("the shards own %v clusters under %d Leases", owned, len(leasesOf(t, scene)))
	}
}

func TestAClusterOutsideTheScopeIsDisconnectedAndKeepsItsLabels(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--selector=canary=yes")
	spoke, never := scene.Simulate(pinnedAndBlocked()), scene.Simulate(pinnedAndBlocked())
	canary := func(cd *hivev1.ClusterDeployment) { cd.Labels["canary"] = "yes" }
	unselected := scene.Add("unselected", never.Kubeconfig())
	otherNamespace := hub.NewScene(t).Add("other", never.Kubeconfig(), canary)
	cluster := scene.Add("c", spoke.Kubeconfig(), canary)
	cluster.ExpectExactly(facts("current"))

	cluster.ExpectQuiet(time.Second, func() {
		cluster.Edit(func(cd *hivev1.ClusterDeployment) { delete(cd.Labels, "canary") })
		expectOpen(t, spoke, 0)
		spoke.Set(pinnedAndBlocked().Blocked("WhileOutside", "text"))
	})
	cluster.ExpectExactly(facts("current"))
	cluster.Edit(canary)
	cluster.Expect(labels{"upgrade-blocker": "WhileOutside"})
	if unselected.Writes()+otherNamespace.Writes()+never.Stats().Dials > 0 {
		t.Error("a cluster outside the scope was written or dialled")
	}
}
