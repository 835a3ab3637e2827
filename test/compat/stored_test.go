package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// releases are those whose labels and reports may still be on a hub. The last is the latest.
var releases = []string{"c4103fd", "8b9ebfa"}

// fleet is a set of clusters that between them have every released label.
type fleet struct {
	scene    *testbed.Scene
	clusters map[string]*testbed.Cluster
	spokes   map[string]*simulator.Spoke
}

func newFleet(t *testing.T) *fleet {
	f := &fleet{scene: hub.NewScene(t), clusters: map[string]*testbed.Cluster{}, spokes: map[string]*simulator.Spoke{}}
	for name, objects := range map[string]*fixture.Spoke{
		"three-zone":     fixture.ThreeZone(),
		"pinned":         fixture.SingleZone(fixture.ZoneA).Blocked("MultipleReasons", "Reasons:\n* one\n* two", "network", "storage"),
		"pinned-by-hand": fixture.SingleZone(fixture.ZoneA),
		"never-pinned":   fixture.SingleZone(fixture.ZoneA).Delayed(),
		"updating":       fixture.ThreeZone().UpdatingTo("4.19.3").WithMembers("2 of 3 members are available, master-2 is unhealthy"),
		"single-node":    fixture.SingleNode(fixture.ZoneB),
		"two-node":       fixture.TwoNode().Running("4.20.1"),
		"unsafe":         fixture.NewSpoke(configv1.HighlyAvailableTopologyMode, fixture.ZoneA, fixture.ZoneB).WithUnsafeOverride("true"),
		"zone-down":      fixture.ThreeZone().WithZoneID("use1-az4", "master-0").ZoneDown(fixture.ZoneC),
		"held-back":      fixture.ThreeZone().WithPools().PoolDegraded("worker").WithGate("ack-4.18-x", "Read this.").Offered("4.18.12", "4.19.3"),
		"hosted":         fixture.Hosted(),
	} {
		f.spokes[name] = f.scene.Simulate(objects)
		f.clusters[name] = f.scene.Add(name, f.spokes[name].Kubeconfig(), func(cd *hivev1.ClusterDeployment) {
			cd.Annotations[wellknown.AnnotationResync] = "first"
		})
	}
	f.clusters["pinned-by-hand"].Annotate(wellknown.AnnotationPinZone, fixture.ZoneC)
	f.clusters["never-pinned"].Annotate(wellknown.AnnotationPinZone, wellknown.PinZoneNone)
	return f
}

func (f *fleet) await(t *testing.T, state report.State) {
	t.Helper()
	for _, cluster := range f.clusters {
		cluster.Expect(testbed.Labels{"state": string(state)})
	}
	f.scene.CatchUp()
}

func (f *fleet) kubeconfigFile(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, f.spokes[name].Kubeconfig(), 0o600))
	return path
}

// storedBy returns what that release's binary stored on the fleet, by cluster.
func storedBy(t *testing.T, release string) (clusters map[string]stored) {
	t.Helper()
	must(t, json.Unmarshal([]byte(strings.Join(golden(t, "stored-"+release+".json"), "")), &clusters))
	return clusters
}

func TestRecordWhatAReleaseStores(t *testing.T) {
	if *recording == "" {
		t.Skip("this writes testdata, and runs only with -record")
	}
	f := newFleet(t)
	f.scene.DefaultAgent([]string{"--cluster-write-interval=0"})
	f.await(t, report.Current)
	clusters := map[string]stored{}
	for name, cluster := range f.clusters {
		clusters[name] = storedOn(cluster.ExpectAnnotation(wellknown.AnnotationResynced, "first"))
	}
	content, err := json.MarshalIndent(clusters, "", "  ")
	must(t, err)
	writeGolden(t, "stored-"+*recording+".json", string(content))
}

func TestStoredReportsOpenWhole(t *testing.T) {
	for _, release := range releases {
		for name, before := range storedBy(t, release) {
			parsed, err := report.Parse(before.Annotations[wellknown.AnnotationReport])
			must(t, err)
			encoded, err := parsed.Encode()
			must(t, err)
			after := stored{parsed.Labels(), maps.Clone(before.Annotations)}
			after.Annotations[wellknown.AnnotationReport] = encoded
			if err := recordOf(t, after).checkHas(recordOf(t, before)); err != nil {
				t.Errorf("%s, as %s stored it:\n%v", name, release, err)
			}
		}
	}
}

// The fleet hibernates, so what is stored is all that the agent has to go by.
func TestTakingOverFromAReleaseLosesNoFactOrPin(t *testing.T) {
	t.Parallel()
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			f, released := newFleet(t), storedBy(t, release)
			for name, before := range released {
				f.clusters[name].Edit(func(cd *hivev1.ClusterDeployment) { cd.Labels, cd.Annotations = before.Labels, before.Annotations })
			}
			for _, cluster := range f.clusters {
				cluster.SetPower(hivev1.ClusterPowerStateHibernating)
			}
			f.scene.Agent()
			f.await(t, report.Hibernating)
			for name, before := range released {
				if err := recordOf(t, storedOn(f.clusters[name].Get())).checkHas(recordOf(t, before).facts()); err != nil {
					t.Errorf("%s:\n%v", name, err)
				}
			}

			// An agent that had lost the pin would now choose the new zone.
			f.spokes["pinned"].Set(fixture.SingleZone(fixture.ZoneB))
			f.clusters["pinned"].SetPower(hivev1.ClusterPowerStateRunning)
			awake := f.clusters["pinned"].Expect(testbed.Labels{"state": "current", "zone/" + fixture.ZoneB: "quorum"})
			if err := testbed.LabelsOf(awake.Labels).Check(testbed.Labels{"pinned-zone": fixture.ZoneA, "zone-state": "drifted"}); err != nil {
				t.Errorf("the pin did not outlast the change of release: %v", err)
			}
		})
	}
}

func TestTheSameSpokesGetEveryReleasedLabel(t *testing.T) {
	t.Parallel()
	released, known := storedBy(t, releases[len(releases)-1]), record{}
	for _, before := range released {
		maps.Copy(known, recordOf(t, before).labels())
	}
	for _, key := range clusterLabels {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(known)), func(have string) bool {
			return have == "label "+key[1] || strings.HasSuffix(key[1], "/") && strings.HasPrefix(have, "label "+key[1])
		}) {
			t.Errorf("no cluster in this test got %s from the release", key[1])
		}
	}

	f := newFleet(t)
	f.scene.Agent()
	for name, before := range released {
		want := recordOf(t, before).labels()
		wait.Eventually(t, func() error {
			got := recordOf(t, storedOn(f.clusters[name].Get())).where(func(key string) bool { return known[key] != "" })
			if !maps.Equal(got, want) {
				return fmt.Errorf("%s has\n%v\nand the release gives it\n%v", name, got, want)
			}
			return nil
		})
	}
}
