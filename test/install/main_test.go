// Package install_test installs spokewatch in each documented way, on a real API server.
package install_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var (
	hub  *testbed.Hub
	must = testbed.Must
)

func TestMain(m *testing.M) {
	var err error
	if hub, err = testbed.StartHub(context.Background(), controlplane.OCMCRDs); err == nil {
		m.Run()
		err = hub.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// shell runs a script in a folder, and returns what it printed.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(wait.CompileContext(t), "sh", "-ec", script)
	cmd.WaitDelay = wait.Patience
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func kubectl(t *testing.T, server *controlplane.ControlPlane, args ...string) string {
	t.Helper()
	output, err := server.Kubectl(t.Context(), args...)
	must(t, err)
	return output
}
