package report_test

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"pgregory.net/rapid"

	"github.com/spokewatch/spokewatch/internal/clusterversion"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/internal/seeded"
	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// Hubs hold reports like this one, so the file may gain fields but must never lose or change one.
//
//go:embed testdata/schema-1.json
var schema1 string

func ExampleParse() {
	parsed, err := report.Parse(`{"schema":1,"state":"unreachable","reason":"Timeout","upgrade":{"upgradeable":"true","version":"4.18.9"}}`)
	if err != nil {
		panic(err)
	}
	// Facts outlive an outage, so check the state before acting on one.
	fmt.Println(parsed.Upgrade.Version, parsed.State == report.Current)
	// Output: 4.18.9 false
}

func TestAStoredReportOpensWhole(t *testing.T) {
	parsed, err := report.Parse(schema1)
	if err != nil {
		t.Fatal(err)
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(schema1)); err != nil {
		t.Fatal(err)
	}
	if encoded, err := parsed.Encode(); err != nil || encoded != compact.String() {
		t.Errorf("%v (-stored +encoded):\n%s", err, cmp.Diff(compact.String(), encoded))
	}
	want := map[string]string{
		"spokewatch.io/state": "hibernating", "hive.openshift.io/minor-version-upgrade-unavailable": "true",
		"spokewatch.io/upgradeable": "false", "spokewatch.io/upgrade-blocker": "Degraded-Pool",
		"spokewatch.io/version": "4.18.9-build", "spokewatch.io/minor-version": "4.18", "spokewatch.io/updating": "true",
		"spokewatch.io/pinned-zone": "a", "spokewatch.io/zone-state": "pinned", "spokewatch.io/survives-zone-loss": "false",
		"zone.spokewatch.io/a": "quorum", "zone.spokewatch.io/b": "workers",
		"spokewatch.io/topology": "HighlyAvailable", "spokewatch.io/etcd-scaling-strategy": "HAScalingStrategy",
		"spokewatch.io/etcd-unsafe-override": "true", "spokewatch.io/etcd-safe-to-scale": "true",
		"spokewatch.io/upgrade-ready": "unknown", "spokewatch.io/patch-ready": "unknown", "spokewatch.io/replace-ready": "unknown",
	}
	if diff := cmp.Diff(want, parsed.Labels()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for family, labels := range map[report.Family]map[string]string{"upgrade": parsed.Upgrade.Labels(), "zones": parsed.Zones.Labels(), "etcd": parsed.Etcd.Labels()} {
		for key := range labels {
			if report.FamilyOf(key) != family || !wellknown.IsAgentLabel(key) {
				t.Errorf("%s is not known as one of the agent's %s labels", key, family)
			}
		}
	}
}

func TestParseNamesWhatIsWrong(t *testing.T) {
	for annotation, want := range map[string]string{
		"":                                     "not valid",
		`{"schema":2,"state":"current"}`:       "schema 2",
		`{"schema":1}`:                         "no state",
		strings.Repeat(" ", report.MaxBytes+1): "16 KiB",
	} {
		if _, err := report.Parse(annotation); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", annotation, err, want)
		}
	}
	if _, err := report.Parse(`{"schema":1,"state":"current","fromALaterRelease":{}}`); err != nil {
		t.Errorf("an unknown field: %v", err)
	}
}

func TestPrintable(t *testing.T) {
	if got, want := report.Printable("ok é\n\x1b[2J\r\t\u009b\u202e'"), `ok é`+"\n"+`\x1b[2J\r\t\u009b\u202e'`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// anyText is often long, and often made of characters that JSON spells in six bytes.
var anyText = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x00", "\xff", "a", "4.19.1+x", "\u2028", "\n"})).Draw(t, "piece")
	return strings.Repeat(piece, rapid.SampledFrom([]int{1, 1, 70, 9000}).Draw(t, "times"))
})

func anyReport(t *rapid.T) report.Report {
	text := func() string { return anyText.Draw(t, "text") }
	version := &configv1.ClusterVersion{Spec: configv1.ClusterVersionSpec{Channel: text()}, Status: configv1.ClusterVersionStatus{
		Desired:    configv1.Release{Version: text()},
		Conditions: []configv1.ClusterOperatorStatusCondition{{Type: "Upgradeable", Status: "False", Reason: text(), Message: text()}},
	}}
	upgrades := clusterversion.Read(version).Upgrade
	cluster := zoning.Cluster{Topology: configv1.TopologyMode(text()), Platform: configv1.PlatformType(text())}
	suffix := text()
	for i := range rapid.SampledFrom([]int{0, 1, 3, 64}).Draw(t, "count") {
		name := fmt.Sprint(i, suffix[:min(len(suffix), 240)])
		cluster.Nodes = append(cluster.Nodes, zoning.Node{Zone: name, Etcd: i < 3})
		upgrades.BlockingOperators = append(upgrades.BlockingOperators, strings.ToValidUTF8(name, ""))
	}
	return report.Report{
		State: report.Partial, Message: text(), Upgrade: &upgrades,
		Zones: new(zoning.Decide(cluster, zoning.Record{Request: rapid.Ptr(anyText, true).Draw(t, "request")})),
		Etcd:  new(quorum.Decide(quorum.Cluster{Topology: cluster.Topology})),
	}
}

func TestAnySpokeInputGivesValidLabelsThatSurviveInAReportThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := anyReport(t)
		labels := original.Labels()
		if errs := metav1validation.ValidateLabels(labels, nil); len(errs) > 0 {
			t.Fatal(errs)
		}
		encoded, err := original.Encode()
		if err != nil || len(encoded) > report.MaxBytes || !maps.Equal(labels, original.Labels()) {
			t.Fatalf("%d bytes, %v, or Encode changed its receiver", len(encoded), err)
		}
		parsed, err := report.Parse(encoded)
		if err != nil {
			t.Fatal(err)
		}
		if again, _ := parsed.Encode(); again != encoded {
			t.Fatalf("a restart would rewrite the report:\n%s", cmp.Diff(encoded, again))
		}
		restored := parsed.Labels()
		for key, value := range labels {
			if shed := parsed.Zones.ZonesCut && wellknown.IsPerZoneLabel(key); restored[key] != value && !shed {
				t.Fatalf("%s was %q and is now %q", key, value, restored[key])
			}
		}
	})
}

func TestTheWorstReportStillFits(t *testing.T) {
	worst := strings.Repeat("\x00", 40_000)
	version := &configv1.ClusterVersion{Spec: configv1.ClusterVersionSpec{Channel: worst}, Status: configv1.ClusterVersionStatus{
		Desired:    configv1.Release{Version: worst},
		Conditions: []configv1.ClusterOperatorStatusCondition{{Type: "Upgradeable", Reason: worst, Message: worst}},
	}}
	cluster := zoning.Cluster{Topology: configv1.TopologyMode(worst), Platform: configv1.PlatformType(worst), Nodes: []zoning.Node{{Zone: worst}, {Zone: "a" + worst}}}
	_, err := report.Report{
		State: report.Partial, Message: worst, Upgrade: new(clusterversion.Read(version).Upgrade),
		Zones: new(zoning.Decide(cluster, zoning.Record{Request: &worst})), Etcd: new(quorum.Decide(quorum.Cluster{Topology: cluster.Topology})),
	}.Encode()
	if err != nil {
		t.Error(err)
	}
}

// Anyone who can edit a ClusterDeployment can edit its report.
func FuzzParse(f *testing.F) {
	f.Add(schema1)
	f.Add(`{"schema":1,"state":"a b","zones":{"pin":"-","zones":[{"name":"","role":"quorum"},{"name":"x","role":"?"}]}}`)
	f.Fuzz(func(t *testing.T, annotation string) {
		parsed, err := report.Parse(annotation)
		if errs := metav1validation.ValidateLabels(parsed.Labels(), nil); len(errs) > 0 {
			t.Errorf("%v, after %v", errs, err)
		}
	})
}
