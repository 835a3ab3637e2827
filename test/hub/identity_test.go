package hub

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const (
	firstID  = "11111111-1111-4111-8111-111111111111"
	secondID = "22222222-2222-4222-8222-222222222222"
)

func TestASecretThatLeadsToAnotherCluster(t *testing.T) {
	scene := newScene(t)
	agent := scene.Agent()
	// Taking the second cluster's facts would release the pin.
	first, second := healthy(), fixture.ThreeZone().Running("4.20.1")
	first.Version.Spec.ClusterID, second.Version.Spec.ClusterID = firstID, secondID
	own, other := scene.Simulate(first).Kubeconfig(), scene.Simulate(second).Kubeconfig()
	mislead := func(name string) *testbed.Cluster {
		cluster := scene.Add(name, own)
		cluster.ExpectExactly(facts("current"))
		cluster.SetKubeconfig(other)
		cluster.ExpectReport(report.Misconfigured, "WrongCluster", wellknown.AnnotationClusterID)
		return cluster
	}

	versions := record(t, scene)
	mistake := mislead("mistake")
	must(t, agent.Stop())
	scene.Agent()
	mistake.Resync()
	mistake.ExpectExactly(facts("misconfigured"))
	mistake.SetKubeconfig(own)
	mistake.ExpectExactly(facts("current"))
	versions.expectNever(mistake, labels{"version": "4.20.1"})

	accepted := labels{"state": "current", "version": "4.20.1"}
	annotated := mislead("annotated")
	annotated.Annotate(wellknown.AnnotationClusterID, secondID)
	annotated.Expect(accepted)
	reinstalled := mislead("reinstalled")
	reinstalled.Edit(func(cd *hivev1.ClusterDeployment) { cd.Spec.ClusterMetadata.ClusterID = secondID })
	reinstalled.Expect(accepted)
	if got := reinstalled.Report().ClusterID; got != secondID {
		t.Errorf("the report has id %s, want %s", got, secondID)
	}
}

func TestKubectlReplaceKeepsThePin(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	replace := func(cluster *testbed.Cluster) {
		manifest := fixture.ClusterDeployment(cluster.Key.Namespace, cluster.Key.Name)
		manifest.SetGroupVersionKind(hivev1.SchemeGroupVersion.WithKind("ClusterDeployment"))
		data, err := json.Marshal(manifest)
		must(t, err)
		path := filepath.Join(t.TempDir(), "manifest.json")
		must(t, os.WriteFile(path, data, 0o600))
		_, err = hub.Kubectl(t.Context(), "replace", "-f", path)
		must(t, err)
	}

	moved, spoke := addOpen(scene, "moved")
	spoke.Set(fixture.SingleZone(fixture.ZoneB))
	drifted := labels{"state": "current", "pinned-zone": fixture.ZoneA, "zone-state": "drifted"}
	moved.Expect(drifted)
	versions := record(t, scene)
	replace(moved)
	moved.Expect(drifted)
	versions.expectNever(moved, labels{"pinned-zone": fixture.ZoneB})

	asleep, _ := addOpen(scene, "asleep")
	asleep.SetPower(hivev1.ClusterPowerStateHibernating)
	asleep.ExpectExactly(facts("hibernating"))
	replace(asleep)
	asleep.ExpectExactly(facts("hibernating"))
}
