package cli_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type statusItem struct {
	Namespace, Name, State, Upgradeable, EtcdSafeToScale, ReportProblem string

	Labels    map[string]string
	Report    *report.Report
	NextSteps []string
}

type statusList struct{ Items []statusItem }

const statusHeader = "NAME STATE VERSION UPGRADEABLE BLOCKER PINNED-ZONE ETCD-STRATEGY"

func TestQuestionsAboutAFleet(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	leader(scene)
	spokes, clusters := map[string]*simulator.Spoke{}, map[string]*testbed.Cluster{}
	for name, objects := range map[string]*fixture.Spoke{
		"healthy":  fixture.ThreeZone(),
		"acks":     fixture.SingleZone(fixture.ZoneB).WithWorkers(fixture.ZoneA).Blocked("AdminAckRequired", "Read the notes.\nThen acknowledge."),
		"creds":    fixture.TwoNode().Blocked("MissingAnnotation", "Annotate it.", "cloud-credential"),
		"creds-2":  fixture.Hosted().Blocked("MissingAnnotation", "Annotate it.", "cloud-credential"),
		"updating": fixture.SingleNode(fixture.ZoneC).UpdatingTo("4.18.10").Blocked("UpdateInProgress", "An update is under way."),
		"victim":   fixture.SingleZone(fixture.ZoneA),
	} {
		spokes[name] = scene.Simulate(objects)
		clusters[name] = scene.Add(name, spokes[name].Kubeconfig(), labelled("fleet", n), labelled("role", name))
	}
	scene.Add("new", nil, labelled("fleet", n), func(cd *hivev1.ClusterDeployment) { cd.Spec.Installed = false }).Expect(testbed.Labels{"state": "installing"})
	for _, cluster := range clusters {
		cluster.Expect(testbed.Labels{"state": "current"})
	}
	for _, name := range []string{"creds", "creds-2"} {
		clusters[name].Await(func(*hivev1.ClusterDeployment) error {
			if upgrade := clusters[name].Report().Upgrade; len(upgrade.BlockingOperators) == 0 {
				return fmt.Errorf("no operators in %+v", upgrade)
			}
			return nil
		})
	}
	must(t, spokes["victim"].SetNetwork(simulator.Refuse))
	clusters["victim"].Expect(testbed.Labels{"state": "unreachable", "upgradeable": "true", "etcd-safe-to-scale": "true"})

	t.Run("status", func(t *testing.T) {
		run(t, "status", "-n", n).exits(0).says("").printsExactly(statusHeader+" UPGRADE-READY",
			"acks current 4.18.9 false AdminAckRequired us-east-1b HAScalingStrategy false",
			"creds current 4.18.9 false MissingAnnotation <none> TwoNodeScalingStrategy false",
			"creds-2 current 4.18.9 false MissingAnnotation <none> <none> false",
			"healthy current 4.18.9 true <none> <none> HAScalingStrategy true",
			"new installing <none> unknown <none> <none> <none> unknown",
			"updating current 4.18.9 false UpdateInProgress us-east-1c UnsafeScalingStrategy false",
			"victim unreachable 4.18.9 unknown <none> us-east-1a HAScalingStrategy unknown")
		run(t, "status", "-A", "-l", "role=victim,fleet="+n, "-o", "wide").exits(0).
			prints("NAMESPACE "+statusHeader+" SAFE-TO-SCALE", n+" victim unreachable 4.18.9 unknown <none> us-east-1a HAScalingStrategy unknown HighlyAvailable pinned false")
	})
	t.Run("status of one cluster", func(t *testing.T) {
		run(t, "status", "creds", "-n", n).exits(0).prints(statusHeader, "Why: ClusterVersion's Upgradeable condition is False",
			"Operators: cloud-credential", "Members: 2 of 2 healthy", "Next steps:\n- OperatorNotUpgradeable: cloud-credential (MissingAnnotation). ")
		run(t, "status", "victim", "-A").exits(0).prints("Upgrade (last known):", "Upgradeable: unknown", "Safe to scale: unknown", "`spokewatch resync victim -n "+n+"`")
	})
	t.Run("status for programs", func(t *testing.T) {
		fromJSON := decode[statusList](run(t, "status", "-n", n, "-o", "json").exits(0))
		var fromYAML statusList
		must(t, yaml.Unmarshal([]byte(run(t, "status", "-n", n, "-o", "yaml").exits(0).stdout), &fromYAML))
		if diff := cmp.Diff(fromJSON, fromYAML); diff != "" || len(fromJSON.Items) != 7 {
			t.Errorf("%d items, want 7 (-json +yaml):\n%s", len(fromJSON.Items), diff)
		}
		got := decode[statusItem](run(t, "status", "victim", "-n", n, "-o", "json").exits(0))
		if got.Upgradeable != "unknown" || got.EtcdSafeToScale != "unknown" || got.Labels[wellknown.LabelUpgradeable] != "true" || got.Report.State != report.Unreachable {
			t.Errorf("an unreachable cluster must keep its labels and open no gate: %+v", got)
		}
	})
	t.Run("blockers", func(t *testing.T) {
		run(t, "blockers", "-n", n).exits(0).printsExactly(
			"Blocked:", "REASON OPERATORS COUNT CLUSTERS", "MissingAnnotation cloud-credential 2 creds, creds-2", "AdminAckRequired <none> 1 acks", "",
			"Only mid-update:", "VERSION COUNT CLUSTERS", "4.18.9 1 updating", "",
			"No fresh data:", "STATE COUNT CLUSTERS", "installing 1 new", "unreachable 1 victim", "",
			"7 clusters: 1 upgradeable, 3 blocked, 1 only mid-update, 2 with no fresh data.")
		type names []struct{ Name string }
		type summary struct{ MidUpdate, NoFreshData, Upgradeable names }
		got := decode[summary](run(t, "blockers", "-A", "-l", "fleet="+n, "-o", "json").exits(0))
		if diff := cmp.Diff(summary{names{{"updating"}}, names{{"new"}, {"victim"}}, names{{"healthy"}}}, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
	t.Run("zone", func(t *testing.T) {
		run(t, "zone", fixture.ZoneA, "-n", n).exits(0).printsExactly("NAME IMPACT PINNED-HERE STATE OBSERVED WORKERS-HERE DOWN-NOW",
			"victim loses-quorum true unreachable unknown all <none>", "healthy loses-member false current up some <none>",
			"acks loses-workers false current up some <none>", "creds-2 loses-workers false current up some <none>", "",
			"By last known facts, losing us-east-1a hits 4 of 7 clusters. Loses quorum: 1. Loses a member: 1. Loses workers: 2. Pinned there: 1.",
			"Of those, observed down: 0. Unreachable: 1.", "The zones of 1 cluster are not known: new.")
		run(t, "zone", "us-east1a", "-n", n).exits(0).prints("Known zones: us-east-1a, us-east-1b, us-east-1c.")
		run(t, "zone", fixture.ZoneC, "-A", "-l", "role=updating,fleet="+n, "-o", "yaml").exits(0).prints("name: updating\nimpact: loses-quorum\npinnedHere: true")
	})
}

// Every run checks its own output for hidden characters. This makes sure that some are on offer.
func TestControlCharactersFromASpokeNeverReachTheTerminal(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b[2J\r\u009b\u202e\x7f\U000e0041\tb"
	scene := hub.NewScene(t)
	n := scene.Namespace
	scene.Agent()
	spoke := scene.Simulate(fixture.SingleZone(hostile).Running("4.18.9"+hostile).Blocked(hostile, hostile+"\nState: forged", hostile+"\nforged"))
	scene.Add("hostile", spoke.Kubeconfig()).Expect(testbed.Labels{"state": "current", "upgradeable": "false"})

	run(t, "status", "hostile", "-n", n, "-o", "wide").exits(0).prints(`Blocker: a\x1b[2J\r\u009b\u202e`)
	run(t, "blockers", "-n", n).exits(0).prints("1 blocked")
	run(t, "zone", hostile, "-n", n).exits(0).prints("hostile loses-quorum true")
	runWith(t, writeFile(t, spoke.Kubeconfig()), "inspect").exits(0).prints(`\u202e`)
	var fromYAML statusItem
	must(t, yaml.Unmarshal([]byte(run(t, "status", "hostile", "-n", n, "-o", "yaml").exits(0).stdout), &fromYAML))
	for _, got := range []statusItem{fromYAML, decode[statusItem](run(t, "status", "hostile", "-n", n, "-o", "json").exits(0))} {
		if got.Report.Upgrade.Reason != hostile {
			t.Errorf("the reason decodes to %q, want the spoke's own text", got.Report.Upgrade.Reason)
		}
	}
}

func TestMissingAndCorruptReports(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	scene.Add("bare", nil)
	scene.Add("corrupt", nil, annotated(wellknown.AnnotationReport, "{\x1b"), labelled(wellknown.LabelState, "current"),
		labelled(wellknown.LabelUpgradeable, "false"), labelled(wellknown.LabelUpgradeBlocker, "Stuck"))
	leaving := scene.Add("leaving", nil, labelled(wellknown.LabelState, "current"), labelled(wellknown.LabelUpgradeable, "true"),
		func(cd *hivev1.ClusterDeployment) { cd.Finalizers = []string{hivev1.FinalizerDeprovision} })
	must(t, hub.Client.Delete(t.Context(), leaving.Get()))

	run(t, "status", "-n", n).exits(0).prints("bare unlabelled <none> unknown", "corrupt current <none> false Stuck", "leaving deleting <none> unknown")
	run(t, "status", "corrupt", "-n", n).exits(0).prints("No detail: the report is not valid", "write the report again")
	run(t, "blockers", "-n", n).exits(0).prints("Stuck <none> 1 corrupt", "0 upgradeable, 1 blocked, 0 only mid-update, 2 with no fresh data")
}

func TestWarnsWhenNoAgentHoldsALease(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	scene.Add("one", nil)
	const none = "warning: no hub agent holds a Lease for these clusters"
	if got := decode[statusList](run(t, "status", "-n", n, "-o", "json").exits(0).says(none)); len(got.Items) != 1 {
		t.Errorf("the warning must leave standard output alone: %+v", got)
	}
	awaitWarning := func(text string) {
		t.Helper()
		wait.Eventually(t, func() error {
			if r := run(t, "blockers", "-n", n).exits(0); !strings.Contains(r.stderr, text) || text == "" && r.stderr != "" {
				return fmt.Errorf("want %q: %s", text, r)
			}
			return nil
		})
	}
	// The scene's namespace, and so the cluster's shard, depends on the order in which tests start.
	own := lease.ShardOf(types.NamespacedName{Namespace: n, Name: "one"}, 2)
	first := leader(scene, fmt.Sprintf("--shard=%d/2", 1-own))
	awaitWarning(fmt.Sprintf("the Lease of shard %d (of 2)", own))
	second := leader(scene, fmt.Sprintf("--shard=%d/2", own))
	awaitWarning("")
	must(t, errors.Join(first.Stop(), second.Stop()))
	run(t, "zone", "a", "-n", n).exits(0).says(none)

	// Someone who may not read Leases cannot know, and is told nothing.
	grant(t, hub.ControlPlane, n, "viewer", "list")
	run(t, "status", "-n", n, "--as", "viewer").exits(0).says("").prints("one ")
}
