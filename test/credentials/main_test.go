// Package credentials_test runs the least-privilege install on real API servers: enroll, the admission
// policy, tokens, and clusters that have only a ManagedCluster.
package credentials_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type labels = testbed.Labels

// reader is the name of the Secret on the hub, and of the account on a spoke.
const reader = "spokewatch-reader"

var (
	hub  *testbed.Hub
	must = testbed.Must
)

func TestMain(m *testing.M) {
	var err error
	if hub, err = testbed.StartHubFrom(context.Background(), "hub-managed-clusters", controlplane.HiveCRDs, controlplane.OCMCRDs); err == nil {
		m.Run()
		err = hub.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func startSpoke(t testing.TB, objects *fixture.Spoke, flags map[string]string) *controlplane.ControlPlane {
	t.Helper()
	spoke, err := controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.OpenShiftCRDs}, Flags: flags})
	must(t, err)
	t.Cleanup(func() { must(t, spoke.Stop()) })
	must(t, objects.Apply(t.Context(), spoke.Client))
	return spoke
}

func startHub(t testing.TB, overlay string, crds ...controlplane.CRDs) *testbed.Hub {
	t.Helper()
	own, err := testbed.StartHubFrom(t.Context(), overlay, crds...)
	must(t, err)
	t.Cleanup(func() { must(t, own.Stop()) })
	return own
}

// run runs a command as the hub's administrator. It must end with this code, print each of the texts, and print no credential.
func run(t *testing.T, on *testbed.Hub, command string, code int, texts ...string) string {
	t.Helper()
	return runWith(t, []string{"KUBECONFIG=" + on.Kubeconfig}, command, code, texts...)
}

func runWith(t testing.TB, env []string, command string, code int, texts ...string) string {
	t.Helper()
	binary, err := program.Spokewatch()
	must(t, err)
	cmd := exec.CommandContext(wait.Context(t), binary, strings.Fields(command)...)
	cmd.Env = append([]string{"HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}, env...)
	printed, err := cmd.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		must(t, err)
	}
	output := string(printed)
	if got := cmd.ProcessState.ExitCode(); got != code {
		t.Fatalf("%s exited with %d, want %d:\n%s", command, got, code, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%s did not print %q:\n%s", command, text, output)
		}
	}
	expectNoCredential(t, output)
	return output
}

// expectNoCredential knows how a token begins, and a PEM block both plain and in base64.
func expectNoCredential(t testing.TB, text string) {
	t.Helper()
	for _, sign := range []string{"eyJhbGci", "-----BEGIN", "LS0tLS1CRUdJT", testbed.Canary} {
		if strings.Contains(text, sign) {
			t.Errorf("found %q in:\n%s", sign, text)
		}
	}
}

func secretOf(t testing.TB, on *testbed.Hub, namespace, name string) *corev1.Secret {
	t.Helper()
	secret := &corev1.Secret{}
	must(t, on.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, secret))
	return secret
}

func configOf(t *testing.T, kubeconfig []byte) *rest.Config {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	must(t, err)
	config.QPS = -1
	return config
}

func clientOf(t *testing.T, server *controlplane.ControlPlane, kubeconfig []byte) client.Client {
	t.Helper()
	c, err := client.New(configOf(t, kubeconfig), client.Options{Scheme: server.Client.Scheme(), Mapper: server.Client.RESTMapper()})
	must(t, err)
	return c
}

// kubeconfigOf returns a kubeconfig with a new token for a service account.
func kubeconfigOf(t *testing.T, server *controlplane.ControlPlane, namespace, account string) []byte {
	t.Helper()
	path, err := server.ServiceAccountKubeconfig(t.Context(), namespace, account)
	must(t, err)
	kubeconfig, err := os.ReadFile(path)
	must(t, err)
	return kubeconfig
}

// awaitError waits until the call fails in this way, since an API server takes a moment to apply new rules.
func awaitError(t *testing.T, is func(error) bool, call func() error) {
	t.Helper()
	wait.Eventually(t, func() error {
		if err := call(); !is(err) {
			return errors.Join(errors.New("the call did not fail as it should"), err)
		}
		return nil
	})
}
