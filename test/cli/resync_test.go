package cli_test

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func TestResync(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	leader(scene)
	good, broken := scene.Simulate(fixture.ThreeZone()), scene.Simulate(fixture.ThreeZone())
	must(t, broken.SetNetwork(simulator.Refuse))
	fine, fixed := scene.Add("fine", good.Kubeconfig()), scene.Add("fixed", broken.Kubeconfig())
	fine.Expect(testbed.Labels{"state": "current"})
	fixed.Expect(testbed.Labels{"state": "unreachable"})

	run(t, "resync", "-n", n).exits(3).says("1 of 2 clusters did not end current").prints("fine current", "fixed unreachable The cluster's API server cannot be read")

	// Only a fresh read can see this, since the etcd namespace is not watched.
	good.Set(fixture.ThreeZone().Delayed())
	run(t, "resync", "fine", "-n", n).exits(0).says("").printsExactly("NAME STATE MESSAGE", "fine current Every source has been read.")
	must(t, fine.Labels().Check(testbed.Labels{"etcd-scaling-strategy": "DelayedHAScalingStrategy"}))

	grant(t, hub.ControlPlane, n, "no-watch", "list,patch")
	must(t, broken.Heal())
	run(t, "resync", "fixed", "-n", n, "--as", "no-watch").exits(0).prints("fixed current")
}

func TestResyncShowsProgressForMany(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	scene.Agent()
	spoke := scene.Simulate(fixture.ThreeZone())
	for i := range 6 {
		scene.Add(fmt.Sprint("c", i), spoke.Kubeconfig(), labelled("fleet", scene.Namespace))
	}
	// The pace makes it last long enough.
	run(t, "resync", "-A", "-l", "fleet="+scene.Namespace, "--write-qps=2").exits(0).says(" of 6 asked, ").prints(scene.Namespace + " c5 current")
}

// No agent runs here. The test plays its part, and that of other people.
func TestResyncWhileOthersAct(t *testing.T) {
	t.Parallel()
	echo := func(token string) func(*hivev1.ClusterDeployment) {
		return func(cd *hivev1.ClusterDeployment) {
			cd.Annotations[wellknown.AnnotationResynced], cd.Labels[wellknown.LabelState] = token, "current"
		}
	}
	for name, test := range map[string]struct {
		act            func(*testing.T, *testbed.Cluster, *os.Process)
		code           int
		stdout, stderr string
	}{
		"the answer moves it out of the selector": {stdout: "one current", act: func(_ *testing.T, c *testbed.Cluster, _ *os.Process) {
			c.Edit(echo(c.Get().Annotations[wellknown.AnnotationResync]))
		}},
		"another token replaces ours": {stdout: "one current", act: func(_ *testing.T, c *testbed.Cluster, _ *os.Process) {
			c.Annotate(wellknown.AnnotationResync, "theirs")
			c.Edit(echo("theirs"))
		}},
		"the cluster is deleted": {code: 3, stdout: "it has been deleted", stderr: "did not end current", act: func(t *testing.T, c *testbed.Cluster, _ *os.Process) {
			must(t, hub.Client.Delete(t.Context(), c.Get()))
		}},
		"Ctrl-C": {code: 130, stderr: "error: interrupted", act: func(t *testing.T, _ *testbed.Cluster, process *os.Process) {
			must(t, process.Signal(os.Interrupt))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			scene := hub.NewScene(t)
			cluster := scene.Add("one", nil, labelled(wellknown.LabelState, "unreachable"),
				annotated(wellknown.AnnotationResync, "old"), annotated(wellknown.AnnotationResynced, "old"))
			cmd := command(t, binary, hub.Kubeconfig, "resync", "-n", scene.Namespace, "-l", wellknown.LabelState+"=unreachable")
			finish := start(t, cmd)
			cluster.Await(func(cd *hivev1.ClusterDeployment) error {
				if cd.Annotations[wellknown.AnnotationResync] == "old" {
					return errors.New("no request yet")
				}
				return nil
			})
			test.act(t, cluster, cmd.Process)
			finish().exits(test.code).prints(test.stdout).says("no hub agent holds").says(cmp.Or(test.stderr, "warning"))
		})
	}
}

func TestResyncTimesOutWithoutAnAgent(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	scene.Add("one", nil, labelled(wellknown.LabelState, "current"), annotated(wellknown.AnnotationResync, "old"), annotated(wellknown.AnnotationResynced, "old"))
	run(t, "resync", "one", "-n", scene.Namespace, "--timeout=1s").exits(1).prints("one <no answer>").says("no answer within 1s for 1 of 1 cluster")
}
