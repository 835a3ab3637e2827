package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/program"
)

func TestKubectlPlugin(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	scene.Add("alpha", nil, labelled(wellknown.ZoneLabelPrefix+"north", "quorum"))
	scene.Add("beta", nil)

	realKubectl, err := program.Tool("kubectl")
	must(t, err)
	dir := t.TempDir()
	for name, target := range map[string]string{"kubectl": realKubectl, "kubectl-spokewatch": binary, "kubectl_complete-spokewatch": binary} {
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	kubectl := func(args ...string) result {
		return start(t, command(t, filepath.Join(dir, "kubectl"), hub.Kubeconfig, args...))()
	}
	kubectl("spokewatch", "status", "-n", n).exits(0).prints("alpha unlabelled", "beta unlabelled")
	kubectl("spokewatch", "zone", "--help").exits(0).prints("kubectl spokewatch zone ZONE... [flags]", "Examples:")
	kubectl("spokewatch", "zone").exits(2).says("See 'kubectl spokewatch zone --help'")

	for typed, want := range map[string]string{
		"status -n " + n + " a": "alpha",
		"resync -n " + n + " ":  "alpha\nbeta",
		"zone -n " + n + " ":    "north",
		"blockers -o y":         "yaml",
		"cleanup -n kube-sy":    "kube-system",
		"inspect --context ":    "envtest",
	} {
		kubectl(append([]string{"__complete", "spokewatch"}, strings.Split(typed, " ")...)...).exits(0).printsExactly(want, ":4")
	}
}

func TestEachCommandsHelpHasExamples(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"upgrades", "updates", "check", "status", "blockers", "zone", "zones", "resync", "inspect", "cleanup"} {
		run(t, name, "--help").exits(0).prints("Examples:", "--kubeconfig", "--context")
	}
}
