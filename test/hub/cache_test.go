package hub

import (
	"fmt"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestAHubRestoredFromABackup(t *testing.T) {
	t.Parallel()
	own, err := testbed.StartHub(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, own.Stop()) })
	scene := own.NewScene(t)
	scene.Agent()
	cluster, spoke := addOpen(scene, "c")
	restore, err := own.Backup()
	must(t, err)
	answers := func() error { return own.Client.List(t.Context(), &hivev1.ClusterDeploymentList{}) }
	wait.Eventually(t, answers)

	// These writes put the versions that the agent has seen far into the restored hub's future.
	for i := range 100 {
		cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Labels["edit"] = fmt.Sprint(i) })
	}
	spoke.Set(blocked())
	cluster.Expect(closed)
	_, lostSpoke := addOpen(scene, "lost")

	// The backup has the gate open.
	must(t, restore())
	wait.Eventually(t, answers)
	start := time.Now()
	cluster.Expect(closed)
	t.Logf("the gate was closed again %s after the hub answered", time.Since(start).Round(time.Second))
	cluster.Resync()
	addOpen(scene, "new")
	expectDisconnected(t, lostSpoke)
}

func TestOneClusterDeploymentThatDoesNotDecodeStopsNoOther(t *testing.T) {
	scene := newScene(t)
	agent := scene.Agent()
	cluster, spoke := addOpen(scene, "c")
	odd, oddSpoke := addOpen(scene, "odd")
	odd.MakeUndecodable()
	cluster.Resync()
	addOpen(scene, "added")

	must(t, agent.Stop())
	spoke.Set(blocked())
	oddSpoke.Set(blocked())
	scene.Agent()
	cluster.Expect(closed)
	// The agent has no use for that field, so it follows this cluster too.
	wait.Eventually(t, func() error {
		oddMetadata := testbed.ClusterDeploymentMetadata(odd.Key)
		must(t, hub.Client.Get(t.Context(), odd.Key, oddMetadata))
		return testbed.LabelsOf(oddMetadata.Labels).Check(closed)
	})
}
