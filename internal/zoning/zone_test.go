package zoning_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	"pgregory.net/rapid"

	"github.com/spokewatch/spokewatch/internal/seeded"
	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

func TestMain(m *testing.M) { seeded.Main(m) }

func ExampleDecide() {
	inZone := func(name string) zoning.Cluster {
		node := zoning.Node{Zone: name, Etcd: true}
		return zoning.Cluster{Topology: configv1.HighlyAvailableTopologyMode, Nodes: []zoning.Node{node, node, node}}
	}
	first := zoning.Decide(inZone("us-east-1a"), zoning.Record{})
	fmt.Println(first.State, first.Pin)

	// The cluster wakes up elsewhere, but its volumes have not moved.
	later := zoning.Decide(inZone("us-east-1b"), zoning.Record{Pin: first.Pin})
	fmt.Println(later.State, later.Pin)
	// Output:
	// pinned us-east-1a
	// drifted us-east-1a
}

func TestNodeOf(t *testing.T) {
	const stable, beta, role = "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone", "node-role.kubernetes.io/"
	for _, test := range []struct {
		labels map[string]string
		want   zoning.Node
	}{
		{nil, zoning.Node{}},
		{map[string]string{stable: "a", beta: "b", role + "worker": ""}, zoning.Node{Zone: "a"}},
		{map[string]string{stable: "", beta: "b", role + "master": ""}, zoning.Node{Zone: "b", Etcd: true}},
		{map[string]string{role + "control-plane": "true"}, zoning.Node{Etcd: true}},
		{map[string]string{role + "arbiter": ""}, zoning.Node{Etcd: true}},
	} {
		if got := zoning.NodeOf(test.labels); got != test.want {
			t.Errorf("%v: got %+v, want %+v", test.labels, got, test.want)
		}
	}
}

// nodes reads "a a _ w:b": two etcd nodes in a, one without a zone, and a worker in b.
func nodes(layout string) (all []zoning.Node) {
	for word := range strings.FieldsSeq(layout) {
		name, worker := strings.CutPrefix(word, "w:")
		all = append(all, zoning.Node{Zone: strings.Trim(name, "_"), Etcd: !worker})
	}
	return all
}

// summary is "state pin survives zone=role...", with - for an absent label.
func summary(status zone.Status) string {
	labels := status.Labels()
	var words []string
	for _, key := range []string{wellknown.LabelZoneState, wellknown.LabelPinnedZone, wellknown.LabelSurvivesZoneLoss} {
		if value, found := labels[key]; found {
			words = append(words, value)
		} else {
			words = append(words, "-")
		}
	}
	for _, z := range status.Zones {
		words = append(words, z.Name+"="+labels[wellknown.ZoneLabelPrefix+z.Name])
	}
	return strings.Join(words, " ")
}

func TestDecide(t *testing.T) {
	for _, test := range []struct {
		topology configv1.TopologyMode
		platform configv1.PlatformType
		nodes    string
		pin      string
		request  *string
		want     string
	}{
		{nodes: "a a a w:b", want: "pinned a false a=quorum b=workers"},
		{nodes: "a a a a", want: "pinned a false a=quorum"},
		{nodes: "a a", want: "pending - false a=quorum"},
		{nodes: "a a _", want: "pending - - a=quorum"},
		{nodes: "a a a _", want: "pending - - a=quorum"},
		{nodes: "w:a", want: "pending - - a=workers"},
		{nodes: "_ _ _ w:a", want: "unzoned - - a=workers"},
		{nodes: "a b", want: "multi-zone - false a=quorum b=quorum"},
		{nodes: "a a b", want: "multi-zone - false a=quorum b=control-plane"},
		{nodes: "a b c", want: "multi-zone - true a=control-plane b=control-plane c=control-plane"},
		{nodes: "a a b c", want: "multi-zone - false a=quorum b=control-plane c=control-plane"},
		{nodes: "a a b b c", want: "multi-zone - true a=control-plane b=control-plane c=control-plane"},
		{nodes: "a b _", want: "multi-zone - - a=control-plane b=control-plane"},
		{topology: "SingleReplica", nodes: "a", want: "pinned a false a=quorum"},
		{topology: "DualReplica", nodes: "a", want: "pending - false a=quorum"},
		{topology: "DualReplica", nodes: "a a", want: "pinned a false a=quorum"},
		{topology: "HighlyAvailableArbiter", nodes: "a a", want: "pending - false a=quorum"},
		{topology: "External", nodes: "a a a w:b", want: "hosted - - a=workers b=workers"},
		{topology: "External", nodes: "w:b", pin: "a", want: "hosted a - b=workers"},
		{platform: "Azure", nodes: "0 1 2 w:0", want: "unzoned - -"},
		{platform: "Azure", nodes: "eastus-1 eastus-1 eastus-1", want: "pinned eastus-1 false eastus-1=quorum"},
		{platform: "OpenStack", nodes: "1 1 1", want: "pinned 1 false 1=quorum"},

		{nodes: "", pin: "a", want: "pinned a -"},
		{nodes: "_ _ _", pin: "a", want: "pinned a -"},
		{nodes: "a a a w:b", pin: "a", want: "pinned a false a=quorum b=workers"},
		{nodes: "b b b", pin: "a", want: "drifted a false b=quorum"},
		{nodes: "a a b", pin: "a", want: "drifted a false a=quorum b=control-plane"},
		{nodes: "a b c _", pin: "a", want: "drifted a - a=control-plane b=control-plane c=control-plane"},
		{nodes: "a b c", pin: "a", want: "multi-zone - true a=control-plane b=control-plane c=control-plane"},

		{nodes: "a b c", request: new("a"), want: "drifted a true a=control-plane b=control-plane c=control-plane"},
		{nodes: "b b b", pin: "a", request: new("b"), want: "pinned b false b=quorum"},
		{nodes: "a a a", pin: "a", request: new("none"), want: "disabled - false a=quorum"},
		{nodes: "a a a", request: new("no good"), want: "pinned a false a=quorum"},
		{nodes: "b b b", pin: "a", request: new(""), want: "drifted a false b=quorum"},
		{platform: "Azure", nodes: "0 0 0", request: new("0"), want: "unzoned - -"},
	} {
		cluster := zoning.Cluster{Nodes: nodes(test.nodes), Topology: test.topology, Platform: test.platform}
		if got := summary(zoning.Decide(cluster, zoning.Record{Pin: test.pin, Request: test.request})); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestATypoDoesNotUndoTheAnnotationBeforeIt(t *testing.T) {
	for request, layout := range map[string]string{"a": "a b c", "none": "a a a"} {
		cluster := zoning.Cluster{Nodes: nodes(layout)}
		before := zoning.Decide(cluster, zoning.Record{Request: &request})
		after := zoning.Decide(cluster, zoning.Record{Pin: before.Pin, Request: new("typo!"), Last: &before})
		if summary(after) != summary(before) || !strings.Contains(after.RequestProblem, `"typo!"`) {
			t.Errorf("after %q: got %q and %q, want %q", request, summary(after), after.RequestProblem, summary(before))
		}
	}
}

func TestReviseFollowsPeopleAndNeverOldFacts(t *testing.T) {
	last := zoning.Decide(zoning.Cluster{Nodes: nodes("a a a")}, zoning.Record{})
	if zoning.Revise(zoning.Record{Pin: "a", Last: &last}) != &last || zoning.Revise(zoning.Record{Pin: "a"}) != nil {
		t.Error("with no edit, the last decision must stand")
	}
	for _, test := range []struct {
		record zoning.Record
		want   string
	}{
		{zoning.Record{Last: &last}, "pending - false a=quorum"},
		{zoning.Record{Last: &last, Pin: "b"}, "drifted b false a=quorum"},
		{zoning.Record{Last: &last, Pin: "a", Request: new("none")}, "disabled - false a=quorum"},
		{zoning.Record{Request: new("b")}, "pinned b -"},
	} {
		if got := summary(*zoning.Revise(test.record)); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

var anyCluster = rapid.Custom(func(t *rapid.T) zoning.Cluster {
	node := rapid.Custom(func(t *rapid.T) zoning.Node {
		return zoning.Node{Zone: rapid.SampledFrom([]string{"a", "a", "a", "b", "c", "", "1", "a!"}).Draw(t, "zone"), Etcd: rapid.IntRange(0, 3).Draw(t, "role") < 3}
	})
	return zoning.Cluster{
		Nodes:    rapid.SliceOfN(node, 0, 6).Draw(t, "nodes"),
		Topology: rapid.SampledFrom([]configv1.TopologyMode{"", "HighlyAvailable", "SingleReplica", "DualReplica", "External"}).Draw(t, "topology"),
		Platform: rapid.SampledFrom([]configv1.PlatformType{"AWS", "Azure"}).Draw(t, "platform"),
	}
})

func TestNeitherTheOrderOfNodesNorDecidingTwiceChangesAnything(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cluster := anyCluster.Draw(t, "cluster")
		record := zoning.Record{
			Pin:     rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "pin"),
			Request: rapid.Ptr(rapid.SampledFrom([]string{"a", "c", "none", "no good", "1"}), true).Draw(t, "request"),
		}
		first := zoning.Decide(cluster, record)
		cluster.Nodes = rapid.Permutation(cluster.Nodes).Draw(t, "order")
		settled := zoning.Record{Pin: first.Pin, Request: record.Request, Last: &first}
		for name, again := range map[string]zone.Status{"reordered": zoning.Decide(cluster, record), "twice": zoning.Decide(cluster, settled), "revised": *zoning.Revise(settled)} {
			if diff := cmp.Diff(first, again); diff != "" {
				t.Fatalf("%s:\n%s", name, diff)
			}
		}
	})
}

// survivesByTrial removes each zone in turn and counts what is left.
func survivesByTrial(cluster zoning.Cluster) bool {
	total, in := 0, map[string]int{}
	for _, node := range cluster.Nodes {
		if node.Etcd {
			total++
			in[node.Zone]++
		}
	}
	for _, lost := range in {
		if 2*(total-lost) <= total {
			return false
		}
	}
	return total > 0 && in[""] == 0
}

func TestNoSequenceOfObservationsMovesAPin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var record zoning.Record
		for _, cluster := range rapid.SliceOfN(anyCluster, 5, 30).Draw(t, "observations") {
			status := zoning.Decide(cluster, record)
			if released := status.Pin == "" && survivesByTrial(cluster); record.Pin != "" && status.Pin != record.Pin && !released {
				t.Fatalf("the pin went from %q to %q on %+v", record.Pin, status.Pin, cluster)
			}
			record = zoning.Record{Pin: status.Pin, Last: &status}
		}
	})
}
