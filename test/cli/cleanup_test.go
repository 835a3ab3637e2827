package cli_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func addManagedCluster(t *testing.T, name string, labels map[string]string) (currentLabels func() map[string]string) {
	t.Helper()
	must(t, hub.Client.Create(t.Context(), &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}))
	return func() map[string]string {
		var managed clusterv1.ManagedCluster
		must(t, hub.Client.Get(t.Context(), client.ObjectKey{Name: name}, &managed))
		return managed.Labels
	}
}

func expectKeys(t *testing.T, what string, want, got map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestCleanupUndoesTheAgent(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	theirs := map[string]string{"env": "prod", "hive.openshift.io/version": "4.18.9"}
	spoke := scene.Simulate(fixture.SingleZone(fixture.ZoneA).Blocked("AdminAckRequired", "Acknowledge."))
	cluster := scene.Add(n, spoke.Kubeconfig(), annotated("note", "kept"), func(cd *hivev1.ClusterDeployment) { maps.Copy(cd.Labels, theirs) })
	managedLabels := addManagedCluster(t, n, theirs)
	// This ManagedCluster belongs to the ClusterDeployment in a namespace of its name, and not to this one.
	namesake := scene.Add(n+"-namesake", nil)
	foreign := map[string]string{wellknown.LabelState: "current"}
	foreignLabels := addManagedCluster(t, namesake.Key.Name, foreign)

	agent := leader(scene, "--mirror-managed-clusters")
	token := cluster.Resync().Annotations[wellknown.AnnotationResync]
	namesake.Expect(testbed.Labels{"state": "misconfigured"})
	wait.Eventually(t, func() error {
		return testbed.LabelsOf(managedLabels()).Check(testbed.Labels{"hive": "true", "pinned-zone": fixture.ZoneA})
	})
	run(t, "cleanup", "-n", n, "--dry-run").exits(0).says("warning: a hub agent is running")
	must(t, agent.Stop())

	before := cluster.Get()
	run(t, "cleanup", "-n", n, "--dry-run").exits(0).says("").prints("managedcluster "+n+" would lose", wellknown.AnnotationReport, "3 objects would be cleaned. Kept 1 pin")
	if after := cluster.Get(); after.ResourceVersion != before.ResourceVersion || managedLabels()[wellknown.LabelState] == "" {
		t.Fatal("a dry run wrote")
	}

	run(t, "cleanup", "-n", n, "-l", "env=prod").exits(0).says("").prints("Cleaned 2 objects. Kept 1 pin")
	pinned := maps.Clone(theirs)
	pinned[wellknown.LabelPinnedZone] = fixture.ZoneA
	after := cluster.Get()
	expectKeys(t, "labels", pinned, after.Labels)
	expectKeys(t, "the ManagedCluster's labels", pinned, managedLabels())
	expectKeys(t, "annotations", map[string]string{"note": "kept", wellknown.HiveMinorUpgradeUnavailable: "Acknowledge.", wellknown.AnnotationResync: token}, after.Annotations)
	must(t, namesake.Labels().Check(testbed.Labels{"state": "misconfigured"}))
	if after.Generation != before.Generation {
		t.Error("the spec changed")
	}

	run(t, "cleanup", "-n", n, "--pins").exits(0).prints("Cleaned 3 objects.")
	expectKeys(t, "labels", theirs, cluster.Get().Labels)
	expectKeys(t, "the ManagedCluster's labels", theirs, managedLabels())
	expectKeys(t, "another cluster's ManagedCluster", foreign, foreignLabels())
	run(t, "cleanup", "-n", n, "--pins").exits(0).printsExactly("Cleaned 0 objects.")
}

func TestCleanupFindsAManagedClusterWhoseClusterDeploymentIsGone(t *testing.T) {
	t.Parallel()
	n := hub.NewScene(t).Namespace
	managedLabels := addManagedCluster(t, n, map[string]string{"env": "prod", wellknown.LabelState: "current", wellknown.LabelUpgradeable: "true"})
	run(t, "cleanup", "-n", n, "-l", "env=staging").exits(0).printsExactly()
	run(t, "cleanup", "-n", n).exits(0).prints("Cleaned 1 object.")
	expectKeys(t, "labels", map[string]string{"env": "prod"}, managedLabels())
}

func TestCleanupSparesANewClusterOfTheSameName(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	current := labelled(wellknown.LabelState, "current")
	first, replaced := scene.Add("a", nil, current), scene.Add("b", nil, current)
	cmd := command(t, binary, hub.Kubeconfig, "cleanup", "-n", scene.Namespace, "--write-qps=0.1")
	finish := start(t, cmd)
	// The first patch shows that both are listed, and the pace holds the second back.
	first.Expect(testbed.Labels{"state": ""})
	must(t, hub.Client.Delete(t.Context(), replaced.Get()))
	scene.Add("b", nil, current)
	finish().exits(0)
	must(t, replaced.Labels().Check(testbed.Labels{"state": "current"}))
}

func TestWritesWithoutPermission(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	for i := range 30 {
		scene.Add(fmt.Sprint("c", i), nil, labelled(wellknown.LabelState, "current"))
	}
	grant(t, hub.ControlPlane, n, "reader", "list,watch")
	const refusal = "you have no permission to patch ClusterDeployments in namespace "
	run(t, "cleanup", "-n", n, "--as", "reader").exits(1).says("30 of 30 objects left to clean: stopped after 10 failures in a row: " + refusal)
	run(t, "resync", "c1", "-n", n, "--as", "reader").exits(1).printsExactly().says(refusal + n)
	run(t, "resync", "-n", n, "--as", "reader").exits(1).printsExactly().says(refusal + n)

	scene.Add(n, nil)
	run(t, "cleanup", "-n", n, "--as", "reader").exits(1).printsExactly().says("you have no permission to list ManagedClusters")
}
