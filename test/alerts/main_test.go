// Package alerts_test reads a real spoke API server's alerts through a Route that has it review each token.
// With the tag monitoring, a real Prometheus is behind that Route. The tests share the spoke, so they run in turn.
package alerts_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/ingress"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type labels = testbed.Labels

// ownSecret has the agent use the Secret of enroll, or of a ManagedServiceAccount.
const ownSecret = "--credentials-secret=spokewatch-reader"

var (
	hub    *testbed.Hub
	spoke  *controlplane.ControlPlane
	router *ingress.Router
	// reader is a kubeconfig whose token has just the rights that enroll gives.
	reader []byte
	must   = testbed.Must

	ready    = labels{"state": "current", "upgrade-ready": "true", "patch-ready": "true", "cause/AlertFiring": ""}
	heldBack = labels{"state": "current", "upgrade-ready": "false", "patch-ready": "false", "replace-ready": "true", "cause/AlertFiring": "act"}
	unknown  = labels{"state": "current", "upgrade-ready": "unknown", "patch-ready": "unknown", "replace-ready": "true"}
)

func TestMain(m *testing.M) {
	if err := runWithServers(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithServers(ctx context.Context, m *testing.M) (err error) {
	if hub, err = testbed.StartHub(ctx, controlplane.OCMCRDs); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hub.Stop()) }()
	if spoke, err = controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.OpenShiftCRDs, controlplane.RouteCRDs}}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, spoke.Stop()) }()
	if router, err = ingress.StartRouter(); err != nil {
		return err
	}
	defer router.Stop()
	if reader, err = ingress.TokenKubeconfig(ctx, spoke, "reader", source.Rights()); err != nil {
		return err
	}
	if err = fixture.ThreeZone().Offered("4.18.12", "4.19.3").Apply(ctx, spoke.Client); err == nil {
		m.Run()
	}
	return err
}

// scene is one test's agent, and its own Route on the spoke.
type scene struct {
	*testbed.Scene
	stack *ingress.Stack
	t     *testing.T
	env   []string
}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{Scene: hub.NewScene(t), t: t, env: router.Env()}
	var err error
	s.stack, err = router.Expose(t.Context(), spoke.Client, s.Namespace)
	must(t, err)
	return s
}

func (s *scene) agent(flags ...string) *testbed.Agent {
	s.t.Helper()
	return s.DefaultAgent(append([]string{"--cluster-write-interval=0", "--unreachable-after=2s", "--settle=0"}, flags...), s.env...)
}

// run runs a command with a kubeconfig. It must end with this code and print each of the texts.
func (s *scene) run(kubeconfig []byte, command string, code int, texts ...string) string {
	s.t.Helper()
	binary, err := program.Spokewatch()
	must(s.t, err)
	path := filepath.Join(s.t.TempDir(), "kubeconfig")
	must(s.t, os.WriteFile(path, kubeconfig, 0o600))
	cmd := exec.CommandContext(wait.Context(s.t), binary, strings.Fields(command)...)
	cmd.Env = append([]string{"KUBECONFIG=" + path, "HOME=" + s.t.TempDir(), "GORACE=atexit_sleep_ms=0"}, s.env...)
	printed, err := cmd.CombinedOutput()
	if output := string(printed); cmd.ProcessState.ExitCode() != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(output, text) }) {
		s.t.Errorf("%s ended with %v, want code %d and %q:\n%s", command, err, code, texts, output)
	}
	return string(printed)
}

func (s *scene) onHub(command string, code int, texts ...string) string {
	s.t.Helper()
	return s.run(hub.AdminKubeconfig(), command+" -n "+s.Namespace, code, texts...)
}

// expectUnchecked waits until the report says why alerts are unchecked, and gives the way to do without them.
func expectUnchecked(cluster *testbed.Cluster, texts ...string) {
	cluster.Await(func(cd *hivev1.ClusterDeployment) error {
		got, err := report.Parse(cd.Annotations[wellknown.AnnotationReport])
		if err != nil || got.Readiness == nil || len(got.Readiness.Unchecked) != 1 {
			return errors.Join(errors.New("alerts alone should be unchecked"), err)
		}
		for _, text := range append(texts, "accept AlertFiring") {
			if !strings.Contains(got.Readiness.Unchecked[0].Problem, text) {
				return fmt.Errorf("%q lacks %q", got.Readiness.Unchecked[0].Problem, text)
			}
		}
		return nil
	})
}

func firing(cluster *testbed.Cluster) (names []string) {
	if cause := cluster.Report().Readiness.Cause(checks.AlertFiring); cause != nil {
		for _, subject := range cause.Subjects {
			names = append(names, subject.Name)
		}
	}
	return names
}
