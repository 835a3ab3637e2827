package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const updateColumns = "custom-columns=NAME:.name,UPDATE:.updateState,FROM:.from,TO:.to,ON:.waitingOn"

func updating() *fixture.Spoke { return fixture.ThreeZone().WithPools().UpdatingTo("4.19.3") }

func TestUpdates(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	leader(scene)
	rejected := fixture.ThreeZone().WithCondition("ReleaseAccepted", configv1.ConditionFalse, "RetrievePayload", "The signature cannot be verified.")
	rejected.Version.Spec.DesiredUpdate = &configv1.Update{Version: "4.19.3"}
	for name, objects := range map[string]*fixture.Spoke{
		"as-4-18":  updating(),
		"as-5-0":   updating().Blocked("ClusterVersionUpdating", "Updating."),
		"config":   fixture.ThreeZone().Rolling("worker"),
		"idle":     fixture.ThreeZone(),
		"rejected": rejected,
		"stuck":    updating().Completed().Rolling("worker").PoolDegraded("worker"),
		"workers":  updating().Completed().Rolling("worker"),
	} {
		scene.Add(name, scene.Simulate(objects).Kubeconfig())
	}
	run(t, "resync", "-n", n).exits(0)

	run(t, "updates", "-n", n, "-o", updateColumns).exits(0).says("").printsExactly("NAME UPDATE FROM TO ON",
		"stuck stalled 4.18.9 4.19.3 degraded pool worker",
		"rejected rejected 4.18.9 4.19.3 The signature cannot be verified.",
		"as-4-18 control-plane 4.18.9 4.19.3 the control plane's operators",
		"as-5-0 control-plane 4.18.9 4.19.3 the control plane's operators",
		"config nodes <none> <none> pool worker",
		"workers nodes 4.18.9 4.19.3 pool worker")
	run(t, "updates", "-n", n).exits(0).prints("NAME STATE UPDATE FROM TO FOR WAITING-ON\nstuck current stalled 4.18.9 4.19.3 ")
	run(t, "updates", "idle", "-n", n).exits(0).saysOnly("no update is known to be under way, stalled or rejected in 1 cluster")

	run(t, "blockers", "-n", n).exits(0).prints("stalled 1 stuck", "4.18.9 2 as-4-18, as-5-0", "4.19.3 1 workers", "3 upgradeable, 0 blocked, 4 mid-update")
	run(t, "status", "workers", "-n", n).exits(0).prints("Update: nodes, from 4.18.9, to 4.19.3", "Let each pool's nodes finish")
	for _, r := range []result{run(t, "status", "stuck", "-n", n).exits(0), run(t, "check", "stuck", "-n", n).exits(3)} {
		if r.prints("The update is stalled. Put right what it waits on: degraded pool worker", "oc describe machineconfigpool worker"); strings.Contains(r.stdout, "finish") {
			t.Errorf("nobody may be told to wait for a stalled update: %s", r)
		}
	}
}

func TestWatchingAnUpdateFromStartToEnd(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	leader(scene)
	spoke := scene.Simulate(fixture.ThreeZone().WithPools())
	scene.Add("one", spoke.Kubeconfig()).Expect(testbed.Labels{"update-state": "idle"})
	watch := func(args ...string) *program.Process {
		process, err := program.Start(binary, append(args, "-w", "-n", scene.Namespace, "--kubeconfig", hub.Kubeconfig), "HOME="+t.TempDir(), "KUBECONFIG="+os.DevNull)
		must(t, err)
		t.Cleanup(process.Kill)
		return process
	}
	shows := func(process *program.Process, text string) {
		t.Helper()
		wait.Eventually(t, func() error {
			if output := squeeze(process.Output()); !strings.Contains(output, text) {
				return fmt.Errorf("want %q in:\n%s", text, output)
			}
			return nil
		})
	}
	updates, status := watch("updates", "-o", updateColumns), watch("status")
	shows(updates, "no update is known")
	shows(status, "one current 4.18.9")
	for _, step := range []struct {
		objects *fixture.Spoke
		row     string
	}{
		{updating(), "NAME UPDATE FROM TO ON\none control-plane 4.18.9 4.19.3"},
		{updating().Rolling("worker").PoolDegraded("worker"), "one stalled 4.18.9 4.19.3 degraded pool worker"},
		{updating().Completed().Rolling("worker"), "one nodes 4.18.9 4.19.3 pool worker"},
		{updating().Completed().Rolling("worker").Rolled("worker"), "one idle <none> 4.19.3"},
	} {
		spoke.Set(step.objects)
		shows(updates, step.row)
	}
	shows(status, "one current 4.19.3")
}
