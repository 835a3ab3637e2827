// Package cli_test runs the real binary's commands against a real hub API server.
package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var (
	hub    *testbed.Hub
	binary string
	must   = testbed.Must
)

func TestMain(m *testing.M) {
	var err error
	if binary, err = program.Spokewatch(); err == nil {
		hub, err = testbed.StartHub(context.Background(), controlplane.OCMCRDs)
	}
	if err == nil {
		m.Run()
		err = hub.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// result is how a command ended.
type result struct {
	t              testing.TB
	args           []string
	stdout, stderr string
	code           int
}

// command has an environment of its own, so that it can never find the developer's clusters.
func command(t testing.TB, path, kubeconfig string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(wait.Context(t), path, args...)
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + t.TempDir(), "PATH=" + filepath.Dir(path), "GORACE=atexit_sleep_ms=0"}
	return cmd
}

// start returns a function that waits for the command. No output may hold a hidden character or a credential.
func start(t testing.TB, cmd *exec.Cmd) func() result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	must(t, cmd.Start())
	return func() result {
		t.Helper()
		var exit *exec.ExitError
		if err := cmd.Wait(); !errors.As(err, &exit) {
			must(t, err)
		}
		r := result{t, cmd.Args[1:], stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
		all := r.stdout + r.stderr
		if strings.ContainsFunc(all, func(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }) {
			t.Errorf("%q printed a control character: %q", r.args, all)
		}
		if strings.Contains(all, testbed.Canary) || strings.Contains(all, "DATA RACE") {
			t.Errorf("a credential or a data race: %s", r)
		}
		return r
	}
}

func runWith(t testing.TB, kubeconfig string, args ...string) result {
	t.Helper()
	return start(t, command(t, binary, kubeconfig, args...))()
}

func run(t testing.TB, args ...string) result {
	t.Helper()
	return runWith(t, hub.Kubeconfig, args...)
}

func (r result) String() string {
	return fmt.Sprintf("%q exited with %d\nstdout:\n%.4000s\nstderr:\n%.4000s", r.args, r.code, r.stdout, r.stderr)
}

func (r result) exits(code int) result {
	r.t.Helper()
	if r.code != code {
		r.t.Fatalf("want exit code %d: %s", code, r)
	}
	return r
}

// squeeze takes the alignment out of a table.
func squeeze(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return strings.Join(lines, "\n")
}

func (r result) prints(parts ...string) result {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(squeeze(r.stdout), part) {
			r.t.Errorf("want %q on stdout: %s", part, r)
		}
	}
	return r
}

func (r result) printsExactly(lines ...string) result {
	r.t.Helper()
	if diff := cmp.Diff(strings.Join(lines, "\n"), squeeze(r.stdout)); diff != "" {
		r.t.Errorf("%q (-want +got):\n%s", r.args, diff)
	}
	return r
}

// says checks standard error, which must be empty for "".
func (r result) says(text string) result {
	r.t.Helper()
	if !strings.Contains(r.stderr, text) || text == "" && r.stderr != "" {
		r.t.Errorf("want %q on stderr: %s", text, r)
	}
	return r
}

func decode[T any](r result) T {
	r.t.Helper()
	var value T
	must(r.t, json.Unmarshal([]byte(r.stdout), &value))
	return value
}

func leader(scene *testbed.Scene, flags ...string) *testbed.Agent {
	return scene.Agent(append(flags, "--leader-elect", "--leader-election-namespace", testbed.AgentNamespace)...)
}

func labelled(key, value string) func(*hivev1.ClusterDeployment) {
	return func(cd *hivev1.ClusterDeployment) { cd.Labels[key] = value }
}

func annotated(key, value string) func(*hivev1.ClusterDeployment) {
	return func(cd *hivev1.ClusterDeployment) { cd.Annotations[key] = value }
}

func writeFile(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// grant lets a user do only this to the namespace's ClusterDeployments.
func grant(t *testing.T, server *controlplane.ControlPlane, namespace, user, verbs string) {
	t.Helper()
	for _, args := range [][]string{
		{"create", "role", user, "--verb", verbs, "--resource", "clusterdeployments.hive.openshift.io"},
		{"create", "rolebinding", user, "--role", user, "--user", user},
		// This fails until the authorizer has heard of both.
		{"auth", "can-i", "list", "clusterdeployments.hive.openshift.io", "--as", user},
	} {
		wait.Eventually(t, func() error {
			_, err := server.Kubectl(t.Context(), append(args, "-n", namespace)...)
			return err
		})
	}
}
