package compat

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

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

// labelledBy stops the agent once it has given each cluster the state, and returns what it stored.
func (f *fleet) labelledBy(t *testing.T, agent *testbed.Agent, state report.State) map[string]record {
	t.Helper()
	for _, cluster := range f.clusters {
		cluster.In(t).Expect(testbed.Labels{"state": string(state)})
	}
	f.scene.CatchUp()
	must(t, agent.Stop())
	records := map[string]record{}
	for name, cluster := range f.clusters {
		records[name] = recordOf(t, cluster.In(t).Get())
	}
	return records
}

// handOver gives the fleet to another release's agent while it hibernates, so that what is stored is
// all that the agent has to go by. It returns what is stored afterwards.
func (f *fleet) handOver(t *testing.T, start func(flags ...string) *testbed.Agent) map[string]record {
	t.Helper()
	for _, cluster := range f.clusters {
		cluster.SetPower(hivev1.ClusterPowerStateHibernating)
	}
	records := f.labelledBy(t, start(), report.Hibernating)

	// An agent that had lost the pin would now choose the new zone.
	start()
	f.spokes["pinned"].Set(fixture.SingleZone(fixture.ZoneB))
	f.clusters["pinned"].SetPower(hivev1.ClusterPowerStateRunning)
	awake := f.clusters["pinned"].Expect(testbed.Labels{"state": "current", "zone/" + fixture.ZoneB: "quorum"})
	if err := testbed.LabelsOf(awake.Labels).Check(testbed.Labels{"pinned-zone": fixture.ZoneA, "zone-state": "drifted"}); err != nil {
		t.Errorf("the pin did not outlast the change of release: %v", err)
	}
	return records
}

// labelledByTheRelease returns a new fleet, and what the release stores on it.
func labelledByTheRelease(t *testing.T) (*fleet, map[string]record) {
	f := newFleet(t)
	return f, f.labelledBy(t, f.scene.ReleasedAgent(), report.Current)
}

func TestWhatTheReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	f, released := labelledByTheRelease(t)
	for name, upgraded := range f.handOver(t, f.scene.Agent) {
		if err := upgraded.checkHas(released[name].facts()); err != nil {
			t.Errorf("%s, after the upgrade:\n%v", name, err)
		}
	}
}

func TestARollbackLosesNoFactOrPin(t *testing.T) {
	t.Parallel()
	_, released := labelledByTheRelease(t)
	f := newFleet(t)
	written := f.labelledBy(t, f.scene.Agent(), report.Current)
	for name, rolledBack := range f.handOver(t, f.scene.ReleasedAgent) {
		// The release must keep all that it would itself have stored, though a sentence may have been
		// reworded since. It cannot keep what it has no field for.
		want := released[name].facts()
		for key := range want {
			if value, found := written[name][key]; found {
				want[key] = value
			}
		}
		if err := rolledBack.checkHas(want); err != nil {
			t.Errorf("%s, after the rollback:\n%v", name, err)
		}
	}
}

func TestTheSameSpokesGetEveryReleasedLabel(t *testing.T) {
	t.Parallel()
	_, released := labelledByTheRelease(t)
	known := record{}
	for _, stored := range released {
		maps.Copy(known, stored.labels())
	}
	for _, key := range releasedFactLabels(t) {
		if _, found := known["label "+key]; !found {
			t.Errorf("no cluster in this test gets %s from the release", key)
		}
	}

	f := newFleet(t)
	f.scene.Agent()
	for name, cluster := range f.clusters {
		want := released[name].labels()
		wait.Eventually(t, func() error {
			got := recordOf(t, cluster.Get()).where(func(key string) bool { return known[key] != "" })
			if !maps.Equal(got, want) {
				return fmt.Errorf("%s has\n%v\nand the release gives it\n%v", name, got, want)
			}
			return nil
		})
	}
}

// releasedFactLabels are the keys in the release's source that belong to a family of facts.
func releasedFactLabels(t *testing.T) (keys []string) {
	source, err := os.ReadFile(filepath.Join(locate(t, program.ReleasedSource), "pkg", "wellknown", "wellknown.go"))
	must(t, err)
	for _, match := range regexp.MustCompile(`Prefix \+ "([a-z-]+)"`).FindAllStringSubmatch(string(source), -1) {
		if key := wellknown.Prefix + match[1]; report.FamilyOf(key) != "" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		t.Fatal("no label was found in the release's source")
	}
	return keys
}
