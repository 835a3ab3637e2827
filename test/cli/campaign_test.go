package cli_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func on(version, channel string, offers ...string) *fixture.Spoke {
	s := fixture.ThreeZone().Running(version).Offered(offers...)
	s.Version.Spec.Channel = channel
	return s
}

func withRisks(s *fixture.Spoke, version string, names ...string) *fixture.Spoke {
	update := configv1.ConditionalUpdate{
		Release: configv1.Release{Version: version}, Conditions: []metav1.Condition{{Type: "Recommended", Status: metav1.ConditionFalse}},
	}
	for _, name := range names {
		update.Risks = append(update.Risks, configv1.ConditionalUpdateRisk{Name: name})
	}
	s.Version.Status.ConditionalUpdates = append(s.Version.Status.ConditionalUpdates, update)
	return s
}

// updated adds an update that took so long, and ended so long ago.
func updated(s *fixture.Spoke, version string, took, ago time.Duration) *fixture.Spoke {
	latest := &s.UpdatingTo(version).Completed().Version.Status.History[0]
	latest.CompletionTime = new(metav1.NewTime(time.Now().Add(-ago)))
	latest.StartedTime = metav1.NewTime(latest.CompletionTime.Add(-took))
	return s
}

func withPausedWorkers(s *fixture.Spoke) *fixture.Spoke {
	s.PoolPaused("worker").Pool("worker").Spec.Configuration.Name = "rendered-worker-2"
	return s
}

// campaign is a fleet that an agent has read.
type campaign struct {
	*testbed.Scene
	t        *testing.T
	agent    *testbed.Agent
	spokes   map[string]*simulator.Spoke
	clusters map[string]*testbed.Cluster
}

func newCampaign(t *testing.T, flags ...string) *campaign {
	t.Helper()
	scene := hub.NewScene(t)
	return &campaign{scene, t, leader(scene, flags...), map[string]*simulator.Spoke{}, map[string]*testbed.Cluster{}}
}

func (c *campaign) add(name string, objects *fixture.Spoke, changes ...func(*hivev1.ClusterDeployment)) *testbed.Cluster {
	c.spokes[name] = c.Simulate(objects)
	c.clusters[name] = c.Add(name, c.spokes[name].Kubeconfig(), changes...)
	c.clusters[name].Resync()
	return c.clusters[name]
}

func (c *campaign) lose(name string) {
	must(c.t, c.spokes[name].SetNetwork(simulator.Refuse))
	c.clusters[name].Expect(testbed.Labels{"state": "unreachable"})
}

func (c *campaign) run(line string) result {
	c.t.Helper()
	return run(c.t, append(strings.Fields(line), "-n", c.Namespace)...)
}

func TestWhoLacksAFix(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	c.add("ancient", on("4.16.3", "stable-4.17", "4.17.9"))
	c.add("by-minor", on("4.18.9", "stable-4.19", "4.18.12", "4.19.10", "4.19.8"))
	c.add("by-patch", on("4.18.9", "stable-4.19", "4.18.20", "4.19.10"))
	c.add("candidate", on("4.19.9-rc.1", "stable-4.19", "4.19.9"))
	c.add("fixed", on("4.18.100", "stable-4.18"))
	c.add("gone", on("4.19.9", "stable-4.19"))
	c.add("lagging", withPausedWorkers(on("4.19.9", "stable-4.19")))
	c.add("leaving", on("4.18.20", "stable-4.19").UpdatingTo("4.19.3"))
	c.add("newer", on("4.20.0", "stable-4.20"))
	c.add("risky", withRisks(on("4.19.2", "stable-4.19", "4.19.8"), "4.19.9", "SlowDisks"))
	c.add("tight", tight().Offered("4.18.21"))
	c.lose("gone")

	const ask = "upgrades --at-least 4.18.20,v4.19.9"
	c.run(ask).exits(0).says("").printsExactly(upgradesHeader,
		"ancient 4.16.3 no-target <none> NotRecommended",
		"by-minor 4.18.9 true 4.19.10 <none>",
		"by-patch 4.18.9 true 4.18.20 <none>",
		"candidate 4.19.9-rc.1 true 4.19.9 <none>",
		"gone 4.19.9 unknown <none> unreachable",
		"lagging 4.19.9 false <none> PoolPaused,NodesBehind",
		"leaving 4.18.20 false <none> Updating,NotOffered",
		"risky 4.19.2 no-target <none> OnlyRisky",
		"tight 4.18.9 false 4.18.21 DrainBlocked", "",
		"11 clusters: 2 fixed, 1 with nodes behind, 3 can go now, 1 held back, 3 with no direct path, 1 not current.")
	c.run(ask + " risky -o wide").prints("4.19.9 (SlowDisks)")
	c.run(ask+" --ready").prints("2 fixed", "Left out: 6 not ready.")
	c.run(ask+" --patch --ready -o name").printsExactly("by-patch", "candidate")
	c.run(ask + " -o jsonpath={.exposure.fixed},{.items[1].update},{.items[1].exposure}").printsExactly("2,minor,canGoNow")
	c.run("upgrades fixed --at-least 4.1.20").exits(0).prints("1 cluster: 1 fixed").says("counts as fixed for that reason alone")
}

func TestEachClusterIsToldApartOrCounted(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	c.add("beyond", on("4.21.10", "stable-4.21", "4.21.11"))
	c.add("older", on("4.20.3", "stable-4.21", "4.21.8"))
	c.add("passed-over", on("4.21.2", "stable-4.21", "4.21.11"))
	c.add("short", on("4.21.2", "stable-4.21", "4.21.8"))

	c.run("upgrades --patch --to 4.21.9").exits(0).prints("beyond 4.21.10 no-target <none> AlreadyThere", "passed-over 4.21.2 no-target <none> NewerRecommended",
		"short 4.21.2 no-target <none> NotRecommended", "Left out: 1 on too old a minor version.")
	c.run("upgrades --to 4.21 --ready").exits(0).prints("Left out: 3 already there or beyond.")
	c.run("upgrades --to 4.30").exits(0).printsExactly().says("Left out: 4 on too old a minor version.")
}

func TestFromOneEUSVersionToTheNext(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	planned := annotated(wellknown.AnnotationAccept, "PoolPaused:worker")
	c.add("moved", on("4.18.9", "eus-4.20", "4.19.3").PoolPaused("worker"), planned)
	c.add("stays", on("4.18.9", "eus-4.18"))
	c.add("usual", on("4.19.3", "stable-4.19"))

	c.run("upgrades --to 4.20").exits(0).prints(upgradesHeader+" MOVE-TO-CHANNEL", "moved 4.18.9 true 4.19.3 PoolPaused(accepted) <none>",
		"stays 4.18.9 no-target <none> ChannelLacksMinor eus-4.20", "usual 4.19.3 no-target <none> ChannelLacksMinor stable-4.20")
	c.run("upgrades --to 4.20 -o jsonpath={.sharedTarget}/{.sharedFirstHop}").printsExactly("/4.19.3")
	c.run("upgrades --to 4.20.1 --ready -o name").exits(0).printsExactly().says("1 two updates away")
	c.run("check moved --to 4.20").exits(3).prints("Its first hop is to 4.19.")

	c.spokes["moved"].Set(withPausedWorkers(updated(on("4.18.9", "eus-4.20", "4.20.1"), "4.19.3", time.Hour, time.Minute)))
	c.run("check moved --to 4.20").exits(0).prints("to 4.20.1")
	c.run("upgrades --to 4.20.1 --ready -o name").printsExactly("moved")
}

func TestApprovalsAndAcceptancesChooseTheTarget(t *testing.T) {
	t.Parallel()
	c := newCampaign(t, "--approved-releases", "4.19.2")
	held := c.add("held", on("4.18.9", "stable-4.19", "4.19.2"))
	c.spokes["held"].Set(offered())
	held.Resync()
	held.Expect(testbed.Labels{"upgrade-ready": "true", "upgrade-target": "4.19.2", "patch-ready": "no-target"})
	c.run("check held --to 4.19.3").exits(3).prints("4.19.3 is not approved")

	risky := c.add("risky", withRisks(offered(), "4.18.14", "A", "B"), annotated(wellknown.AnnotationApprovedReleases, "4.18.14,4.18"), annotated(wellknown.AnnotationAccept, "Risk:A"))
	c.run("upgrades risky --patch -o wide").prints("no-target <none> NotApproved", "4.18.14 (B)", `"4.18" is not a whole release`)
	risky.Annotate(wellknown.AnnotationAccept, "Risk:A,Risk:B")
	risky.Expect(testbed.Labels{"patch-ready": "true", "patch-target": "4.18.14"})
	c.run("check risky --for patch").exits(0).prints("to 4.18.14", "--allow-not-recommended")

	mirrored := c.add("mirrored", on("4.18.9", ""))
	c.run("check mirrored").exits(3).prints("accept NoGraph")
	mirrored.Annotate(wellknown.AnnotationAccept, "NoGraph")
	c.run("check mirrored --to 4.19.2").exits(0).prints("Nobody recommends 4.19.2")
	c.run("upgrades mirrored --no-headers").printsExactly("mirrored 4.18.9 true 4.19.2 NoGraph(accepted)")

	// The next agent never hears from ClusterVersion, and has an hour's patience.
	must(t, c.agent.Stop())
	versions := map[string]string{}
	for name, spoke := range c.spokes {
		spoke.SetFault(simulator.ClusterVersions, simulator.Status(http.StatusServiceUnavailable))
		versions[name] = c.clusters[name].Get().ResourceVersion
	}
	leader(c.Scene, "--approved-releases", "4.19.2", "--unreachable-after", "1h")
	risky.Annotate(wellknown.AnnotationAccept, "Risk:A")
	risky.Expect(testbed.Labels{"state": "current", "patch-ready": "no-target"})
	mirrored.Unannotate(wellknown.AnnotationAccept)
	mirrored.Expect(testbed.Labels{"state": "current", "upgrade-ready": "no-target"})
	if held.Get().ResourceVersion != versions["held"] {
		t.Error("the restart wrote to a cluster that had not changed")
	}
	held.Annotate(wellknown.AnnotationApprovedReleases, "4.19.3")
	held.Expect(testbed.Labels{"state": "current", "upgrade-ready": "no-target"})
}

func TestCanariesCoverTheFleet(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	for _, name := range []string{"aws-east", "aws-west", "gcp-east", "metal-west"} {
		platform, region, _ := strings.Cut(name, "-")
		objects := offered()
		if platform == "metal" {
			objects = tight()
		}
		c.add(name, objects, labelled("platform", platform), labelled("region", region))
	}
	c.run("upgrades --ready --cover platform,region -o name").exits(0).printsExactly("aws-west", "gcp-east").says("no ready cluster has platform=metal")
	c.run("upgrades --cover region").exits(0).prints("Left out: 1 not ready, 1 not needed for the cover.").says("")
	c.run("upgrades --ready --cover platforms").exits(1).printsExactly().says(`no selected cluster has label "platforms"`)
}

func TestAReleaseProvesItself(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	c, elsewhere := newCampaign(t), newCampaign(t)
	staging, proven := labelled("proves", c.Namespace), " --proven-by proves="+c.Namespace
	c.add("production", offered().Offered("4.19.7", "4.19.5", "4.19.3"))
	c.add("first", updated(updated(offered(), "4.19.3", time.Hour, 9*day), "4.19.5", 50*time.Minute, 30*time.Hour), staging, labelled("team", "a"))
	c.add("second", updated(offered(), "4.19.5", 70*time.Minute, 20*time.Hour).WithBudget("old", "trouble", 2, 0, time.Now().Add(-3*day)), staging, labelled("team", "b"))
	c.add("stuck", offered().UpdatingTo("4.19.7").WithCondition("Failing", configv1.ConditionTrue, "Bad", "It fails."), staging)
	c.add("gone", updated(offered(), "4.19.5", 9*time.Hour, 5*day), staging)
	c.lose("gone")

	c.run("releases 4.19").exits(0).printsExactly("RELEASE RUNNING SINCE ON-THE-WAY STALLED NOT-CURRENT MEDIAN LONGEST CAUSES",
		"4.19.7 0 <none> 0 1 0 <none> <none> Failing=1", "4.19.5 2 30h 0 0 1 60m 70m <none>", "4.19.3 0 9d 0 0 0 60m 60m <none>", "",
		"5 clusters: 1 not current, 1 in no row. Times are the control plane's, from each cluster's last 3 updates.")
	c.run("releases 4.19.5 --group-by team -o custom-columns=T:.value,S:.medianSeconds --no-headers").exits(0).printsExactly("a 3000", "b 4200", "<none> <none>")
	c.run("releases 4.19.55").exits(1).says("no selected cluster is known to have run 4.19.55")

	c.run("upgrades production --no-headers" + proven).exits(0).printsExactly("production 4.18.9 true 4.19.3 <none>")
	c.run("check production --soak 24h" + proven).exits(0).prints("to 4.19.5")
	c.run("check production --to 4.19.5" + proven).exits(3).prints("first has run it longest, for 30h of 2d")
	c.run("upgrades production --to 4.19.7 --soak 0 -o wide"+proven).prints("no-target <none> NotProven", "stuck is stalled on it")
	c.run("upgrades --proven-by proves=typo").exits(1).printsExactly().says(`matching "proves=typo"`)

	elsewhere.add("third", updated(tight(), "4.19.5", time.Hour, 3*time.Hour), staging)
	c.run("check production --to 4.19.5 --soak 24h" + proven).exits(3).prints("third has had DrainBlocked since it took it")
}
