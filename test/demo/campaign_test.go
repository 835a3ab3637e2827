package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// manual runs the commands of docs/upgrades.md. Its oc only says what it was asked.
type manual struct {
	t                     *testing.T
	page, dir, kubeconfig string
}

func openManual(t *testing.T, kubeconfig string) manual {
	t.Helper()
	page, err := os.ReadFile(program.InRepo("docs", "upgrades.md"))
	binary, binaryErr := program.Spokewatch()
	kubectl, kubectlErr := program.Tool("kubectl")
	testbed.Must(t, errors.Join(err, binaryErr, kubectlErr))
	m := manual{t, string(page), t.TempDir(), kubeconfig}
	for name, path := range map[string]string{"spokewatch": binary, "kubectl": kubectl, "oc": "/bin/echo"} {
		testbed.Must(t, os.Symlink(path, filepath.Join(m.dir, name)))
	}
	testbed.Must(t, os.WriteFile(filepath.Join(m.dir, "wave.sh"), []byte(m.block("#!/bin/sh")), 0o700))
	return m
}

// block returns the commands that begin with these words.
func (m manual) block(start string) string {
	m.t.Helper()
	match := regexp.MustCompile("(?s)```sh\n(" + regexp.QuoteMeta(start) + ".*?)```").FindStringSubmatch(m.page)
	if match == nil {
		m.t.Fatalf("no block begins with %q", start)
	}
	return match[1]
}

func (m manual) run(script string) (string, error) {
	cmd := exec.CommandContext(wait.Context(m.t), "/bin/sh", "-c", script)
	cmd.Dir, cmd.Env = m.dir, []string{"KUBECONFIG=" + m.kubeconfig, "HOME=" + m.dir, "PATH=" + m.dir}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (m manual) mustRun(script string) {
	m.t.Helper()
	if output, err := m.run("set -e\n" + script); err != nil {
		m.t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// expectStarted sends the three waves. A wave in which nobody can go fails, and the next is tried all the same.
func (m manual) expectStarted(want string) {
	m.t.Helper()
	output, _ := m.run(m.block("./wave.sh"))
	var started []string
	for _, match := range regexp.MustCompile(`--context (\S+) adm upgrade --to (\S+)`).FindAllStringSubmatch(output, -1) {
		started = append(started, match[1]+" to "+match[2])
	}
	if got := strings.Join(started, ", "); got != want || strings.Contains(output, "error:") {
		m.t.Fatalf("started %q, want %q:\n%s", got, want, output)
	}
}

func TestTheManualsCampaignOnTheDemoFleet(t *testing.T) {
	wait.Slow(t, "starts the demo's API servers")
	ctx, f := t.Context(), &fleet{}
	t.Cleanup(func() { testbed.Must(t, f.stop()) })
	testbed.Must(t, f.start(ctx))
	spokes := map[string]*spoke{}
	for _, s := range f.spokes {
		spokes[s.name] = s
	}
	staging, production := spokes["three-zone"], spokes["needs-ack"]
	testbed.Must(t, production.objects.WithAck(gate, "true").Unblocked().Apply(ctx, production.server.Client))

	m := openManual(t, f.hub.Kubeconfig)
	m.mustRun(m.block("kubectl annotate") + "spokewatch resync -A -l env")
	m.mustRun(m.block("spokewatch upgrades") + m.block("for cluster"))
	m.expectStarted("three-zone to " + target)
	m.mustRun("spokewatch enroll -A --credentials-secret={name}-spokewatch\nspokewatch enroll -A --credentials-secret={name}-spokewatch --remove")

	latest := &staging.objects.UpdatingTo(target).Completed().Offered().Version.Status.History[0]
	for _, step := range []struct {
		ago  time.Duration
		want string
	}{{47 * time.Hour, ""}, {49 * time.Hour, "needs-ack to " + target}} {
		latest.StartedTime, latest.CompletionTime = metav1.NewTime(time.Now().Add(-step.ago-time.Hour)), new(metav1.NewTime(time.Now().Add(-step.ago)))
		testbed.Must(t, fixture.Put(ctx, staging.server.Client, staging.objects.Version))
		m.mustRun("spokewatch resync three-zone -n fleet")
		m.expectStarted(step.want)
	}
}
