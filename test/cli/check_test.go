package cli_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

// Each case has a cluster of its own, since the agent spaces one cluster's resyncs.
func TestCheckAnswersFromAFreshRead(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	leader(scene, "--unreachable-after=10m")
	become := func(objects *fixture.Spoke) func(*simulator.Spoke) {
		return func(s *simulator.Spoke) { s.Set(objects) }
	}
	failing := func(resource simulator.Resource, code int) func(*simulator.Spoke) {
		return func(s *simulator.Spoke) { s.SetFaultKeepingWatches(resource, simulator.Status(code)) }
	}
	for name, test := range map[string]struct {
		before *fixture.Spoke
		// unseen is a change that the labels do not show until someone forces a read.
		unseen func(*simulator.Spoke)
		args   []string
		code   int
		want   string
	}{
		"ready":         {offered(), nil, nil, 0, "yes: ready is ready for a minor upgrade to 4.19.3."},
		"gated":         {gated(), nil, nil, 3, acknowledge},
		"gated-patch":   {gated(), nil, []string{"--for", "patch"}, 0, "ready for a patch update to 4.18.12"},
		"just-fixed":    {tight(), become(offered()), nil, 0, "yes: "},
		"just-broken":   {offered(), become(tight()), nil, 3, "shop/checkout"},
		"just-gone":     {offered(), failing(simulator.All, http.StatusServiceUnavailable), nil, 3, "unknown: just-gone is not known to be ready"},
		"just-refused":  {offered(), failing(simulator.Budgets, http.StatusForbidden), nil, 3, "PodDisruptionBudgets is unchecked"},
		"just-failing":  {offered(), failing(simulator.Budgets, http.StatusServiceUnavailable), nil, 3, "PodDisruptionBudgets is unchecked"},
		"pools-failing": {offered(), failing(simulator.Pools, http.StatusServiceUnavailable), []string{"--for", "replace"}, 3, "unknown: "},
		"no-target":     {fixture.ThreeZone(), nil, []string{"--for=patch"}, 3, "offers no newer release"},
		"older":         {offered(), nil, []string{"--to", "v4.19.2"}, 0, "to 4.19.2."},
		"not-offered":   {offered(), nil, []string{"--to", "4.19.30"}, 3, "4.19.30 is not recommended"},
		"other-kind":    {offered(), nil, []string{"--to", "4.18.12"}, 3, "Ask with --for patch."},
		"too-far":       {offered(), nil, []string{"--to", "4.20"}, 3, "4.20 is not a minor upgrade"},
		"spare-member":  {tight(), nil, []string{"--for", "replace", "-o", "yaml"}, 0, `answer: "yes"`},
		"one-down":      {offered().ZoneDown(fixture.ZoneB), nil, []string{"--for", "replace"}, 3, "add --node master-1"},
		"the-one-down":  {offered().ZoneDown(fixture.ZoneB), nil, []string{"--for", "replace", "--node", "master-1"}, 0, "the replacement of master-1"},
	} {
		t.Run(name, func(t *testing.T) {
			spoke := scene.Simulate(test.before)
			scene.Add(name, spoke.Kubeconfig()).In(t).Resync()
			if test.unseen != nil {
				test.unseen(spoke)
			}
			run(t, append([]string{"check", name, "-n", scene.Namespace}, test.args...)...).exits(test.code).prints(test.want)
		})
	}
}

// answered makes a cluster's metadata what an agent would write, with this verdict and the echo of this token.
func answered(t *testing.T, verdict readiness.Verdict, token string) func(*hivev1.ClusterDeployment) {
	r := report.Report{State: report.Current, Readiness: &readiness.Status{Upgrade: readiness.Answer{Ready: verdict, Offer: readiness.Offer{Target: "4.19.3"}}}}
	encoded, err := r.Encode()
	must(t, err)
	return func(cd *hivev1.ClusterDeployment) {
		cd.Labels, cd.Annotations[wellknown.AnnotationReport], cd.Annotations[wellknown.AnnotationResynced] = r.Labels(), encoded, token
	}
}

func awaitRequestOtherThan(c *testbed.Cluster, token string) string {
	return c.Await(func(cd *hivev1.ClusterDeployment) error {
		if cd.Annotations[wellknown.AnnotationResync] == token {
			return errors.New("no request yet")
		}
		return nil
	}).Annotations[wellknown.AnnotationResync]
}

// No agent runs here. Each cluster's labels say yes, and the test plays the agent and other people.
func TestCheckSaysYesOnlyToItsOwnEcho(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		act     func(t *testing.T, c *testbed.Cluster, token string)
		timeout string
		code    int
		want    string
	}{
		"its own echo": {func(t *testing.T, c *testbed.Cluster, token string) { c.Edit(answered(t, readiness.Ready, token)) }, "1m", 0, "yes: "},
		"no echo":      {func(*testing.T, *testbed.Cluster, string) {}, "1s", 3, "No answer came within 1s"},
		"another's echo says yes": {func(t *testing.T, c *testbed.Cluster, _ string) {
			c.Annotate(wellknown.AnnotationResync, "theirs")
			c.Edit(answered(t, readiness.Ready, "theirs"))
			c.Edit(answered(t, readiness.NotReady, awaitRequestOtherThan(c, "theirs")))
		}, "1m", 3, "no: "},
		"an echo with no report": {func(_ *testing.T, c *testbed.Cluster, token string) {
			c.Unannotate(wellknown.AnnotationReport)
			c.Annotate(wellknown.AnnotationResynced, token)
		}, "1m", 3, "there is no spokewatch.io/report"},
		"an older agent's echo": {func(_ *testing.T, c *testbed.Cluster, token string) {
			c.Annotate(wellknown.AnnotationReport, `{"schema":1,"state":"current"}`)
			c.Annotate(wellknown.AnnotationResynced, token)
		}, "1m", 3, "older than this command"},
		"deleted meanwhile": {func(t *testing.T, c *testbed.Cluster, _ string) { must(t, hub.Client.Delete(t.Context(), c.Get())) }, "1m", 3, "being deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			scene := hub.NewScene(t)
			cluster := scene.Add("one", nil, answered(t, readiness.Ready, "old"), annotated(wellknown.AnnotationResync, "old"))
			finish := start(t, command(t, binary, hub.Kubeconfig, "check", "one", "-n", scene.Namespace, "--timeout", test.timeout))
			test.act(t, cluster, awaitRequestOtherThan(cluster, "old"))
			finish().exits(test.code).prints(test.want)
		})
	}
}

func TestCheckAsksNothingOfAClusterThatIsBeingDeletedOrInDoubt(t *testing.T) {
	t.Parallel()
	scene, other := hub.NewScene(t), hub.NewScene(t)
	n := scene.Namespace
	leaving := scene.Add("leaving", nil, answered(t, readiness.Ready, "old"), func(cd *hivev1.ClusterDeployment) { cd.Finalizers = []string{hivev1.FinalizerDeprovision} })
	must(t, hub.Client.Delete(t.Context(), leaving.Get()))
	twin := scene.Add("twin", nil, answered(t, readiness.Ready, "old"))
	other.Add("twin", nil)
	grant(t, hub.ControlPlane, n, "viewer", "list")

	run(t, "check", n+"/leaving", "--timeout=1h").exits(3).prints("no: "+n+"/leaving is not ready", "being deleted")
	run(t, "check", "twin", "-A").exits(2).says("2 clusters have that name")
	run(t, "check", "twin", "-n", n, "--as", "viewer").exits(1).saysOnly("no permission to patch")
	run(t, "check", "typo", "-n", n).exits(1).saysOnly(`no ClusterDeployment named "typo"`)
	for _, cluster := range []*testbed.Cluster{leaving, twin} {
		if token := cluster.Get().Annotations[wellknown.AnnotationResync]; token != "" {
			t.Errorf("%s was asked: %s", cluster.Key, token)
		}
	}
}

// The script is the manual's own. Its oc only says what it was asked.
func TestTheManualsWaveScript(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	leader(scene)
	page, err := os.ReadFile(program.InRepo("docs", "upgrades.md"))
	must(t, err)
	script := regexp.MustCompile("(?s)```sh\n(#!/bin/sh\n.*?)```").FindSubmatch(page)
	if script == nil {
		t.Fatal("docs/upgrades.md has no script")
	}
	spokes := map[string]*simulator.Spoke{}
	for name, objects := range map[string]*fixture.Spoke{"ahead": offered().Offered("4.19.10", "4.19.3"), "gated": gated(), "slipped": offered(), "usual": offered()} {
		spokes[name] = scene.Simulate(objects)
		scene.Add(name, spokes[name].Kubeconfig(), labelled("wave", scene.Namespace)).Resync()
	}
	spokes["slipped"].Set(tight())

	dir := t.TempDir()
	must(t, os.Symlink(binary, filepath.Join(dir, "spokewatch")))
	must(t, os.Symlink("/bin/sh", filepath.Join(dir, "sh")))
	must(t, os.Symlink("/bin/echo", filepath.Join(dir, "oc")))
	r := start(t, command(t, filepath.Join(dir, "sh"), hub.Kubeconfig, "-c", string(script[1]), "wave.sh", "4.19", "wave="+scene.Namespace))().exits(0)
	started := regexp.MustCompile(`--context (\S+) adm upgrade --to 4\.19\.3\n`).FindAllStringSubmatch(r.stdout, -1)
	if len(started) != 2 || started[0][1] != "ahead" || started[1][1] != "usual" {
		t.Errorf("want the updates of ahead and usual: %s", r)
	}
	r.prints("slipped is not ready")
}
