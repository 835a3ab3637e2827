package monitoring_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// monitoredHub has the shipped scraping account, and a certificate such as the service CA would issue.
type monitoredHub struct {
	*testbed.Scene
	serverName, certDir, token string
}

func startMonitoredHub(t *testing.T) monitoredHub {
	t.Helper()
	server, err := testbed.StartHub(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	account := new(render[corev1.ServiceAccount](t, "monitoring", "ServiceAccount"))
	for _, object := range []client.Object{
		account,
		new(render[rbacv1.ClusterRole](t, "monitoring", "ClusterRole")),
		new(render[rbacv1.ClusterRoleBinding](t, "monitoring", "ClusterRoleBinding")),
	} {
		must(t, server.Client.Create(t.Context(), object))
	}
	hub := monitoredHub{
		Scene: server.NewScene(t), certDir: t.TempDir(), token: tokenOf(t, server, account.Name),
		serverName: render[serviceMonitor](t, "monitoring", "ServiceMonitor").Spec.Endpoints[0].TLSConfig.ServerName,
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey(hub.serverName, nil, nil)
	must(t, err)
	must(t, os.WriteFile(hub.caFile(), certificate, 0o600))
	must(t, os.WriteFile(filepath.Join(hub.certDir, "tls.key"), key, 0o600))
	return hub
}

func (h monitoredHub) caFile() string { return filepath.Join(h.certDir, "tls.crt") }

func (h monitoredHub) secureAgent(flags ...string) *testbed.Agent {
	return h.Agent(append(flags, "--metrics-secure", "--metrics-cert-dir", h.certDir)...)
}

func tokenOf(t *testing.T, hub *testbed.Hub, account string) string {
	t.Helper()
	kubeconfig, err := hub.ServiceAccountKubeconfig(t.Context(), testbed.AgentNamespace, account)
	must(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	return config.BearerToken
}

func TestSecureMetrics(t *testing.T) {
	hub := startMonitoredHub(t)
	issued := hub.secureAgent().MetricsAddress
	selfSigned := hub.Agent("--metrics-secure", "--metrics-cert-dir", t.TempDir()).MetricsAddress
	lateDir := t.TempDir()
	late, err := hub.StartWatchdog(t.Context(), "--metrics-secure", "--metrics-cert-dir", lateDir)
	must(t, err)
	t.Cleanup(late.Kill)
	must(t, os.CopyFS(lateDir, os.DirFS(hub.certDir)))
	verified := rest.TLSClientConfig{ServerName: hub.serverName, CAFile: hub.caFile()}
	for name, test := range map[string]struct {
		url, token string
		tls        rest.TLSClientConfig
		want       int
	}{
		"the shipped account":          {"https://" + issued, hub.token, verified, http.StatusOK},
		"no token":                     {"https://" + issued, "", verified, http.StatusUnauthorized},
		"an account without the right": {"https://" + issued, tokenOf(t, hub.Hub, testbed.AgentAccount), verified, http.StatusForbidden},
		"plain HTTP":                   {"http://" + issued, "", rest.TLSClientConfig{}, http.StatusBadRequest},
		"the certificate came late":    {"https://" + late.MetricsAddress, hub.token, verified, http.StatusOK},
		"no certificate was issued":    {"https://" + selfSigned, hub.token, rest.TLSClientConfig{Insecure: true}, http.StatusOK},
	} {
		t.Run(name, func(t *testing.T) {
			scraper, err := rest.HTTPClientFor(&rest.Config{BearerToken: test.token, TLSClientConfig: test.tls})
			must(t, err)
			defer scraper.CloseIdleConnections()
			wait.Eventually(t, func() error {
				response, err := scraper.Get(test.url + "/metrics")
				if err != nil {
					return err
				}
				defer response.Body.Close()
				body, _ := io.ReadAll(response.Body) // A refusal may end with a reset.
				if served := strings.Contains(string(body), "\nspokewatch_"); response.StatusCode != test.want || served != (test.want == http.StatusOK) {
					return fmt.Errorf("got %s, want %d: %.200s", response.Status, test.want, body)
				}
				return nil
			})
		})
	}
}
