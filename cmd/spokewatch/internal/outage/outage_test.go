package outage

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestAssessKeepsNotKnowingApartFromNotBeingHit(t *testing.T) {
	asleep := func(name string, labels map[string]string) inventory.Cluster {
		return inventory.Cluster{Ref: inventory.Ref{Name: name}, State: report.Hibernating, Labels: labels}
	}
	got := Assess([]string{"rack 1"}, []inventory.Cluster{
		asleep("moved", map[string]string{wellknown.LabelPinnedZone: "rack-1", wellknown.ZoneLabelPrefix + "rack-2": "quorum"}),
		asleep("inside", map[string]string{wellknown.ZoneLabelPrefix + "rack-1": "workers"}),
		asleep("unzoned", map[string]string{wellknown.LabelZoneState: "unzoned"}),
		asleep("never-read", nil),
		asleep("pinned-by-hand", map[string]string{wellknown.LabelZoneState: "pinned", wellknown.LabelPinnedZone: "rack-2"}),
	})
	want := Assessment{
		Zone: "rack 1", Zones: []string{"rack 1"},
		Hit: []Victim{
			{Ref: inventory.Ref{Name: "inside"}, Impact: LosesWorkers, State: report.Hibernating, LostZones: []string{"rack-1"}, Observed: NotObserved},
			{Ref: inventory.Ref{Name: "moved"}, Impact: PinnedOnly, PinnedHere: true, State: report.Hibernating, OtherZones: []string{"rack-2"}, Observed: NotObserved},
		},
		Unaffected: 1,
		Unknown:    []inventory.Ref{{Name: "never-read"}, {Name: "pinned-by-hand"}},
		KnownZones: []string{"rack-1", "rack-2"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// clusterOf decides a current cluster as the agent does. Each word of nodes is a node's zone, then
// "=ID" if it has one. A leading "w:" makes it a worker, and a trailing "!" dead.
func clusterOf(name string, platform configv1.PlatformType, nodes string) inventory.Cluster {
	seen, operator := zoning.Cluster{Platform: platform}, quorum.Operator{}
	for i, word := range strings.Fields(nodes) {
		word, worker := strings.CutPrefix(word, "w:")
		word, dead := strings.CutSuffix(word, "!")
		node := zoning.NodeState{Name: fmt.Sprint("m", i), Worker: worker, Ready: !dead}
		node.Zone, node.ZoneID, _ = strings.Cut(word, "=")
		if node.Etcd = !worker; node.Etcd {
			operator.Members++
			operator.Healthy += oneIf(!dead)
		}
		seen.Nodes, seen.Groups = append(seen.Nodes, node.Node), append(seen.Groups, zoning.Group{NodeState: node, Count: 1})
	}
	r := &report.Report{State: report.Current, Zones: new(zoning.Decide(seen, zoning.Record{})), Etcd: new(quorum.Decide(quorum.Cluster{Operator: operator}))}
	r.Replace = quorum.Replace(nil, quorum.ReplaceFacts{Nodes: &seen, Etcd: *r.Etcd})
	return inventory.Cluster{Ref: inventory.Ref{Name: name}, State: r.State, Labels: r.Labels(), Report: r}
}

func onAWS(name, nodes string) inventory.Cluster {
	return clusterOf(name, configv1.AWSPlatformType, nodes)
}

func TestPredictionAndObservation(t *testing.T) {
	withoutReport := func(c *inventory.Cluster) { c.Report = nil }
	withoutHealth := func(c *inventory.Cluster) { c.Report.Replace = nil }
	unreachable := func(c *inventory.Cluster) { c.State = report.Unreachable }
	for _, test := range []struct {
		nodes, asked string
		change       func(*inventory.Cluster)
		want         string
	}{
		{"a b c", "a", nil, "loses-member up"},
		{"a b c", "a b", nil, "loses-quorum up"},
		{"a=az1 b c", "a az1", nil, "loses-member up"},
		{"a b! c", "a", nil, "loses-quorum up m1"},
		{"a b! c", "b", nil, "loses-member down m1"},
		{"a b! c", "b c", nil, "loses-quorum partly-down m1"},
		{"a b! c", "b", unreachable, "loses-member was-down m1"},
		{"a b c", "b", unreachable, "loses-member unknown"},
		{"a a b b c!", "a", nil, "loses-quorum up m4"},
		{"a! a b b c", "a", nil, "loses-member up m0"},
		{"a! a b b c", "c", nil, "loses-member up m0"},
		{"a b c w:a w:a", "a", nil, "loses-member up all"},
		{"a b c w:a w:a w:b", "a", nil, "loses-member up most"},
		{"a b c w:a w:b w:c", "a", nil, "loses-member up some"},
		{"a a a w:b w:c w:d", "b c", nil, "loses-workers up most"},
		{"a a a w:b w:c", "b c", nil, "loses-workers up all"},
		{"a b c w:a! w:b!", "a", nil, "loses-member up some all-workers"},
		{"a b! c", "a", withoutHealth, "loses-quorum unknown"},
		{"a=az1 b=az2 c", "az1", withoutReport, "loses-member unknown"},
		{"a=az1 b=az2 c", "az1 az2", withoutReport, "loses-quorum unknown"},
		{"a b! c", "b", withoutReport, "loses-member down"},
		{"a b! c", "a", withoutReport, "loses-quorum unknown"},
		{"a b! c", "b", withoutHealth, "loses-member down"},
	} {
		c := onAWS("c", test.nodes)
		if test.change != nil {
			test.change(&c)
		}
		v := Assess(strings.Fields(test.asked), []inventory.Cluster{c}).Hit[0]
		if got := strings.Join(strings.Fields(fmt.Sprintln(v.Impact, v.Observed, v.Workers, downNow(v))), " "); got != test.want {
			t.Errorf("%q without %s: got %q, want %q", test.nodes, test.asked, got, test.want)
		}
	}
}

func TestWarnsOfANameThatIsNoOnePlace(t *testing.T) {
	fleet := []inventory.Cluster{
		onAWS("one", "a=az1 b=az2 c=az3"), onAWS("two", "a=az2 d=az1 c=az3"), onAWS("old", "a c=az3"),
		clusterOf("azure", configv1.AzurePlatformType, "eastus-1 eastus-2 eastus-3"),
	}
	for asked, want := range map[string]string{
		"a":        "a means different physical zones: az1 in 1 cluster, az2 in 1 cluster, no known id in 1 cluster.",
		"d":        "d is physical zone az1, which other clusters call a,",
		"eastus-1": "Azure numbers its zones anew",
		"az1 typo": "a node in zone typo",
		"az1 c":    "",
	} {
		if got := strings.Join(Assess(strings.Fields(asked), fleet).Warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", asked, got, want)
		}
	}
}

func TestWarnsOfANameOnAWSWhereIDsAreMissing(t *testing.T) {
	fleet := []inventory.Cluster{
		onAWS("one", "us-east-1a"), onAWS("two", "us-east-1b"), onAWS("new", "us-east-1c=use1-az3"),
		onAWS("far", "eu-west-1a=euw1-az1 eu-west-1b"), clusterOf("gcp", configv1.GCPPlatformType, "us-east1-b"),
	}
	for asked, want := range map[string]string{
		"us-east-1a": "ids are missing in 2 clusters",
		"us-east-1c": "ids are missing in 2 clusters",
		"eu-west-1b": "ids are missing in 1 cluster",
		"eu-west-1a": "",
		"use1-az3":   "",
		"us-east1-b": "",
	} {
		if got := strings.Join(Assess([]string{asked}, fleet).Warnings, "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", asked, got, want)
		}
	}
}

func TestAClusterWithoutIDsIsNotCalledUnaffected(t *testing.T) {
	fleet := []inventory.Cluster{
		onAWS("there", "us-east-1a=use1-az1 us-east-1b us-east-1c"), onAWS("old", "us-east-1b"),
		onAWS("elsewhere", "us-east-1a=use1-az2"), onAWS("far", "eu-west-1a"), clusterOf("gcp", configv1.GCPPlatformType, "us-east1-b"),
	}
	for asked, want := range map[string][]inventory.Ref{
		"use1-az1":   {{Name: "old"}},
		"use1-az6":   {{Name: "there"}, {Name: "old"}, {Name: "far"}},
		"us-east-1a": nil,
	} {
		if got := Assess([]string{asked}, fleet); !slices.Equal(got.WithoutZoneID, want) || !slices.Equal(got.Unknown, want) {
			t.Errorf("%s: %v have no id and %v are unknown, want %v", asked, got.WithoutZoneID, got.Unknown, want)
		}
	}
}

func TestSurveyCountsByPhysicalZone(t *testing.T) {
	dead, cutOff := onAWS("dead", "b=az1"), onAWS("cut-off", "a=az1 b=az2 c")
	dead.State, cutOff.State = report.Unreachable, report.Unreachable
	got := SurveyOf([]inventory.Cluster{dead, cutOff, onAWS("survivor", "a=az1! b=az2 c"), {Ref: inventory.Ref{Name: "new"}}})
	want := Survey{Unknown: []inventory.Ref{{Name: "new"}}, Items: []PhysicalZone{
		{Zone: "az1", ID: "az1", Names: []string{"a", "b"}, Clusters: 3, LosesQuorum: 1, SeeDown: 1, Unreachable: 1},
		{Zone: "az2", ID: "az2", Names: []string{"b"}, Clusters: 2, LosesQuorum: 1},
		{Zone: "c", Names: []string{"c"}, Ambiguous: true, Clusters: 2, LosesQuorum: 1},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
