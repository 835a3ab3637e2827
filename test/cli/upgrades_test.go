package cli_test

import (
	"encoding/csv"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const (
	gate           = "ack-4.18-kube-1.32-api-removals-in-4.19"
	acknowledge    = `oc -n openshift-config patch configmap admin-acks --type=merge -p '{"data":{"` + gate + `":"true"}}'`
	upgradesHeader = "NAME VERSION READY TARGET WHY"
)

func offered() *fixture.Spoke { return fixture.ThreeZone().Offered("4.19.3", "4.19.2", "4.18.12") }

func gated() *fixture.Spoke {
	return offered().WithGate(gate, "Check your APIs.").Blocked("MultipleReasons", "Several things.")
}

func tight() *fixture.Spoke {
	return offered().WithBudget("shop", "checkout", 2, 0, time.Now().Add(-time.Hour))
}

func TestUpgrades(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	leader(scene)
	spokes, clusters := map[string]*simulator.Spoke{}, map[string]*testbed.Cluster{}
	for name, cluster := range map[string]struct {
		objects      *fixture.Spoke
		team, accept string
	}{
		"ahead":  {offered().Offered("4.19.10", "4.19.3", "4.19.2"), "a", ""},
		"blind":  {offered(), "b", ""},
		"gated":  {gated().WithAPI("flowschemas.v1beta3.flowcontrol.apiserver.k8s.io", "1.32", "old-operator"), "a", ""},
		"gone":   {offered(), "b", ""},
		"newest": {fixture.ThreeZone().Running("4.19.2"), "b", ""},
		"tight":  {tight(), "a", ""},
		"vms":    {tight(), "b", "DrainBlocked"},
	} {
		if spokes[name] = scene.Simulate(cluster.objects); name == "blind" {
			spokes[name].SetFault(simulator.APIs, simulator.Status(http.StatusForbidden))
		}
		clusters[name] = scene.Add(name, spokes[name].Kubeconfig(), labelled("team", cluster.team), labelled("fleet", n), annotated(wellknown.AnnotationAccept, cluster.accept))
	}
	scene.Add("new", nil).Expect(testbed.Labels{"state": "misconfigured"})
	run(t, "resync", "-n", n, "-l", "team").exits(0)
	must(t, spokes["gone"].SetNetwork(simulator.Refuse))
	clusters["gone"].Expect(testbed.Labels{"state": "unreachable"})

	t.Run("who can go", func(t *testing.T) {
		run(t, "upgrades", "-n", n).exits(0).says("").printsExactly(upgradesHeader,
			"ahead 4.18.9 true 4.19.10 <none>",
			"blind 4.18.9 unknown 4.19.3 APIRequestCounts(unchecked)",
			"gated 4.18.9 false 4.19.3 AdminAck,RemovedAPIs",
			"gone 4.18.9 unknown 4.19.3 unreachable",
			"new <none> unknown <none> misconfigured",
			"newest 4.19.2 no-target <none> ChannelLacksMinor",
			"tight 4.18.9 false 4.19.3 DrainBlocked",
			"vms 4.18.9 true 4.19.3 DrainBlocked(accepted)", "",
			"8 clusters: 2 ready, 2 held back, 1 with no target, 3 unknown.")
		run(t, "upgrades", "-n", n, "--patch", "--ready", "--no-headers").exits(0).printsExactly(
			"blind 4.18.9 true 4.18.12 <none>", "gated 4.18.9 true 4.18.12 <none>", "newest 4.19.2 true 4.19.3 <none>", "vms 4.18.9 true 4.18.12 DrainBlocked(accepted)")
	})
	t.Run("who must do what", func(t *testing.T) {
		run(t, "upgrades", "gated", "tight", "blind", "-n", n, "-o", "wide").exits(0).prints(acknowledge, "DrainBlocked: shop/checkout (NoDisruptionAllowed).", "apirequestcounts")
		described := run(t, "status", "gated", "-n", n).exits(0).prints("Minor upgrade: false (target 4.19.3)", "Patch update: true (target 4.18.12)",
			"Patch updates are not affected", "called by old-operator", "- AdminAck: "+gate+". ", acknowledge+"\n")
		if strings.Contains(described.stdout, "resolve MultipleReasons") {
			t.Errorf("advice that nobody can follow: %s", described)
		}
		if r := run(t, "status", "tight", "gone", "-n", n, "-o", "yaml").exits(0); strings.Contains(r.stdout, "Nothing blocks") || strings.Contains(r.stdout, "not affected") {
			t.Errorf("neither cluster can take any update: %s", r)
		}
		run(t, "blockers", "-n", n).exits(0).prints("Upgradeable, and yet not ready: tight.")
	})
	t.Run("a wave", func(t *testing.T) {
		run(t, "upgrades", "-n", n, "--to", "4.19", "--ready").exits(0).says("leaves out 1 cluster of unknown version: new").
			prints("2 clusters: 2 ready", "all the ready clusters share is 4.19.3.")
		run(t, "upgrades", "-A", "-l", "fleet="+n, "--to", "4.19", "--ready", "-o", "name").exits(0).says("").printsExactly(n+"/ahead", n+"/vms")
		run(t, "upgrades", "-n", n, "--to", "4.19", "-o", "jsonpath={.sharedTarget} {.verdicts.false} {.causes.AdminAck}").exits(0).printsExactly("4.19.3 2 1")
		run(t, "upgrades", "ahead", "vms", "-n", n, "--to", "4.19.10", "--no-headers").exits(0).
			printsExactly("ahead 4.18.9 true 4.19.10 <none>", "vms 4.18.9 no-target <none> NotRecommended,DrainBlocked(accepted)")
		run(t, "upgrades", "-n", n, "--to", "4.19", "--patch", "-o", "name").exits(0).printsExactly("newest")
		run(t, "upgrades", "-n", n, "--to", "4.22").exits(0).printsExactly().says("4.22 is the next minor version of no selected cluster")
		run(t, "upgrades", "tight", "-n", n, "--ready").exits(0).printsExactly().says("0 of 1 cluster ready")
	})
	t.Run("by team", func(t *testing.T) {
		run(t, "upgrades", "-n", n, "--group-by", "team").exits(0).printsExactly("TEAM CLUSTERS READY HELD-BACK NO-TARGET UNKNOWN CAUSES",
			"a 3 1 2 0 0 AdminAck=1,DrainBlocked=1,RemovedAPIs=1", "b 4 1 0 1 2 <none>", "<none> 1 0 0 0 1 <none>", "",
			"8 clusters: 2 ready, 2 held back, 1 with no target, 3 unknown.")
		run(t, "upgrades", "-n", n, "--group-by", "team", "--to", "4.19", "-o", "custom-columns=T:.value,S:.sharedTarget").exits(0).printsExactly("T S", "a 4.19.10", "b 4.19.3")
	})
	t.Run("kubectl's habits", func(t *testing.T) {
		run(t, "upgrades", n+"/ahead", n+"/vms", "-L", "team", "--sort-by", "TARGET", "--no-headers").exits(0).
			printsExactly(n+" vms 4.18.9 true 4.19.3 DrainBlocked(accepted) b", n+" ahead 4.18.9 true 4.19.10 <none> a")
		run(t, "upgrades", "ahead", "typo", "-n", n, "-o", "jsonpath={.items[*].metadata.labels.team}").exits(1).printsExactly("a").says(`named "typo"`)
		run(t, "upgrades", "ahead", "-n", n, "-o", "csv").exits(0).
			printsExactly("NAME,VERSION,READY,TARGET,WHY,STATE,CHANNEL,SINCE,DETAIL", "ahead,4.18.9,true,4.19.10,,current,stable-4.19,,")
	})
}

// No agent runs here, so the labels stay as someone has left them.
func TestUpgradesOpensNoGateOnDoubtfulLabels(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	current, ready := labelled(wellknown.LabelState, "current"), labelled(wellknown.LabelUpgradeReady, "true")
	scene.Add("edited", nil, current, ready, annotated(wellknown.AnnotationReport, `{"schema":1,"state":"current","readiness":{"upgrade":{"ready":"false"}}}`))
	scene.Add("older-agent", nil, current, labelled(wellknown.LabelUpgradeable, "true"), annotated(wellknown.AnnotationReport, `{"schema":1,"state":"current"}`))
	scene.Add("stale", nil, labelled(wellknown.LabelState, "stale"), ready)
	scene.Add("no-report", nil, current, labelled(wellknown.LabelUpgradeReady, "false"), labelled(wellknown.LabelUpdateState, "idle"), labelled(wellknown.CauseLabelPrefix+"Failing", "act"))

	run(t, "upgrades", "-n", n, "--no-headers").exits(0).says("no hub agent holds a Lease").printsExactly("edited <none> unknown <none> NoVerdict",
		"no-report <none> false <none> Failing", "older-agent <none> unknown <none> NoVerdict", "stale <none> unknown <none> stale")
	run(t, "upgrades", "edited", "-n", n, "-o", "jsonpath={.items[0].stale}").exits(0).printsExactly("true")
	run(t, "status", "stale", "-n", n).exits(0).prints("State: stale", "Nobody vouches")
}

func TestTextFromASpokeIsNoFormulaInCSV(t *testing.T) {
	t.Parallel()
	const formula = `=HYPERLINK("x");@SUM(1)`
	scene := hub.NewScene(t)
	scene.Agent()
	spoke := scene.Simulate(fixture.ThreeZone().UpdatingTo("-1+1").WithCondition("Failing", configv1.ConditionTrue, "Bad", formula+"\x1b[2J"))
	scene.Add("one", spoke.Kubeconfig()).Expect(testbed.Labels{"update-state": "stalled"})
	rows, err := csv.NewReader(strings.NewReader(run(t, "updates", "-n", scene.Namespace, "-o", "csv", "--no-headers").exits(0).stdout)).ReadAll()
	must(t, err)
	if len(rows) != 1 || rows[0][4] != "'-1+1" || !strings.HasPrefix(rows[0][6], `'=HYPERLINK("x");'@SUM(1)`) {
		t.Errorf("got %q", rows)
	}
	run(t, "check", "one", "-n", scene.Namespace).exits(3).prints(formula)
}

func TestStatusWarnsOfCredentialsNearTheirEnd(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	add := func(name string, state report.State, end time.Time) {
		encoded, err := report.Report{State: state, CredentialsExpire: end}.Encode()
		must(t, err)
		scene.Add(name, nil, labelled(wellknown.LabelState, string(state)), annotated(wellknown.AnnotationReport, encoded))
	}
	add("fine", report.Current, time.Time{})
	add("near", report.Current, time.Now().Add(20*time.Hour+30*time.Minute))
	add("past", report.Unauthorized, time.Now().Add(-10*time.Hour))

	run(t, "status", "-n", n).exits(0).says("renew the agent's credentials for 2 clusters: past (expired 10h ago), near (expire in 20h)")
	run(t, "status", "near", "-n", n).exits(0).prints("Credentials: expire in 20h", "- Renew the agent's credentials")
	if diff := cmp.Diff([]string(nil), decode[statusItem](run(t, "status", "fine", "-n", n, "-o", "json").exits(0)).NextSteps); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
