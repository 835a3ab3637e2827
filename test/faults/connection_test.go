package faults

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	api "k8s.io/client-go/tools/clientcmd/api"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

// byName gives the spoke a name that resolves nowhere, so only an override or a proxy can reach it.
func byName(spoke *simulator.Spoke) string {
	return strings.Replace(spoke.Address, "127.0.0.1", simulator.ServerName, 1)
}

func at(server string) func(*api.Cluster, *api.AuthInfo) {
	return func(cluster *api.Cluster, _ *api.AuthInfo) { cluster.Server = server }
}

func TestURLOverrideAppliesOnlyWhileActive(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	spoke := scene.Simulate(pinnedAndBlocked())
	cluster := scene.Add("c", spoke.Kubeconfig(at("https://127.0.0.1:1")), func(cd *hivev1.ClusterDeployment) {
		cd.Spec.ControlPlaneConfig.APIURLOverride = spoke.Address
	})
	setActive := func(active corev1.ConditionStatus) {
		cluster.EditStatus(func(status *hivev1.ClusterDeploymentStatus) {
			status.Conditions = []hivev1.ClusterDeploymentCondition{
				{Type: hivev1.ActiveAPIURLOverrideCondition, Status: active},
				// Hive's own verdict may be hours old, and is never waited for.
				{Type: hivev1.UnreachableCondition, Status: corev1.ConditionTrue},
			}
		})
	}
	cluster.ExpectExactly(labels{"state": "unreachable"})
	setActive(corev1.ConditionTrue)
	cluster.ExpectExactly(facts("current"))
	setActive(corev1.ConditionFalse)
	cluster.ExpectExactly(facts("unreachable"))
	expectOpen(t, spoke, 0)

	cluster.Edit(func(cd *hivev1.ClusterDeployment) {
		cd.Spec.ControlPlaneConfig.APIURLOverride = "http://" + spoke.Address
	})
	setActive(corev1.ConditionTrue)
	cluster.ExpectReport(report.Misconfigured, "KubeconfigInvalid", "apiURLOverride is refused")
}

func TestIPOverrideKeepsThePortAndTheName(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	for name, ip := range map[string]string{"v4": "127.0.0.1", "v6": "::ffff:7f00:1"} {
		spoke := scene.Simulate(pinnedAndBlocked())
		override := func(cd *hivev1.ClusterDeployment) { cd.Spec.ControlPlaneConfig.APIServerIPOverride = ip }
		scene.Add(name, spoke.Kubeconfig(at("https://"+byName(spoke))), override).ExpectExactly(facts("current"))
		if host := spoke.Stats().LastHost; host != byName(spoke) {
			t.Errorf("the Host header is %q, want %q", host, byName(spoke))
		}
		// The certificate is valid for the address, but it is the name that must match.
		wrongName := strings.Replace(spoke.Address, "127.0.0.1", "wrong.invalid", 1)
		scene.Add(name+"-wrong", spoke.Kubeconfig(at(wrongName)), override).ExpectReport(report.Unreachable, "CertificateUntrusted", "another name")
	}
}

// startProxy tunnels to the requested port on loopback, whatever the host.
func startProxy(t *testing.T) (url string, tunnels *atomic.Int32, deny *atomic.Bool) {
	tunnels, deny = new(atomic.Int32), new(atomic.Bool)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, port, _ := net.SplitHostPort(r.Host)
		if deny.Load() {
			http.Error(w, "no", http.StatusProxyAuthRequired)
			return
		}
		upstream, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer upstream.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		tunnels.Add(1)
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(client, upstream)
			_ = client.Close()
		}()
		_, _ = io.Copy(upstream, client)
	}))
	t.Cleanup(proxy.Close)
	return strings.Replace(proxy.URL, "://", "://user:"+testbed.Canary+"@", 1), tunnels, deny
}

func TestProxies(t *testing.T) {
	scene := newScene(t)
	environmentProxy, environmentTunnels, deny := startProxy(t)
	ownProxy, ownTunnels, _ := startProxy(t)
	scene.DefaultAgent([]string{"--insecure-allow-proxy-url"}, "HTTPS_PROXY="+environmentProxy, "NO_PROXY=unused.invalid")
	spoke := scene.Simulate(pinnedAndBlocked())
	named := at("https://" + byName(spoke))

	cluster := scene.Add("environment", spoke.Kubeconfig(named))
	cluster.ExpectExactly(facts("current"))
	scene.Add("own", spoke.Kubeconfig(named, func(c *api.Cluster, _ *api.AuthInfo) { c.ProxyURL = ownProxy })).ExpectExactly(facts("current"))
	if environmentTunnels.Load() != 1 || ownTunnels.Load() != 1 {
		t.Errorf("%d and %d tunnels, want one through each proxy", environmentTunnels.Load(), ownTunnels.Load())
	}

	deny.Store(true)
	cluster.Resync()
	cluster.ExpectReport(report.Unreachable, "ProxyFailure", "407")
	cluster.Report()
}

func TestUnsafeKubeconfigsAreRefusedBeforeAnythingRuns(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	marker := filepath.Join(t.TempDir(), "ran")
	spoke := scene.Simulate(pinnedAndBlocked())
	for field, change := range map[string]func(*api.Cluster, *api.AuthInfo){
		"exec": func(_ *api.Cluster, u *api.AuthInfo) {
			u.Exec = &api.ExecConfig{Command: "touch", Args: []string{marker}, APIVersion: "client.authentication.k8s.io/v1", InteractiveMode: api.NeverExecInteractiveMode}
		},
		"auth-provider":            func(_ *api.Cluster, u *api.AuthInfo) { u.AuthProvider = &api.AuthProviderConfig{Name: "oidc"} },
		"tokenFile":                func(_ *api.Cluster, u *api.AuthInfo) { u.TokenFile = marker },
		"client-certificate":       func(_ *api.Cluster, u *api.AuthInfo) { u.ClientCertificate = marker },
		"client-key":               func(_ *api.Cluster, u *api.AuthInfo) { u.ClientKey = marker },
		"certificate-authority":    func(c *api.Cluster, _ *api.AuthInfo) { c.CertificateAuthority = marker },
		"insecure-skip-tls-verify": func(c *api.Cluster, _ *api.AuthInfo) { c.InsecureSkipTLSVerify = true },
		"proxy-url":                func(c *api.Cluster, _ *api.AuthInfo) { c.ProxyURL = "http://u:" + testbed.Canary + "@" + spoke.Address },
		"server":                   at("http://" + spoke.Address),
	} {
		cluster := scene.Add(strings.ToLower(field), spoke.Kubeconfig(change))
		cluster.ExpectReport(report.Misconfigured, "KubeconfigInvalid", field+" is refused")
		cluster.Report()
	}
	scene.Add("huge", append(spoke.Kubeconfig(), strings.Repeat("#\n", 300_000)...)).ExpectReport(report.Misconfigured, "KubeconfigInvalid", "512 KiB")
	if _, err := os.Stat(marker); err == nil || spoke.Stats().Dials > 0 {
		t.Errorf("something ran, or was dialled %d times", spoke.Stats().Dials)
	}
}

func TestSkippingVerificationTakesAFlag(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--insecure-allow-skip-tls-verify")
	spoke := scene.Simulate(pinnedAndBlocked())
	must(t, spoke.SetNetwork(simulator.UntrustedCert))
	scene.Add("c", spoke.Kubeconfig(func(c *api.Cluster, _ *api.AuthInfo) { c.InsecureSkipTLSVerify = true })).ExpectExactly(facts("current"))
}

func TestRotationTakesEffectAtOnceAndTheOldConnectionHasNoSay(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	cluster, old := addCurrent(scene, "c")

	// A Secret that is touched but not changed keeps its connection.
	secret := fixture.KubeconfigSecret(scene.Namespace, "c", nil)
	_, err := hub.Kubectl(t.Context(), "label", "secret", "-n", secret.Namespace, secret.Name, "touched=yes")
	must(t, err)
	cluster.ExpectQuiet(time.Second, nil)
	if dials := old.Stats().Dials; dials != 1 {
		t.Errorf("%d dials, want 1", dials)
	}

	// The old spoke's answer is held back until the new one's has been published.
	release := make(chan struct{})
	old.SetFault(simulator.ClusterVersions, simulator.Until(release))
	old.Set(pinnedAndBlocked().Blocked("Late", "text"))
	replacement := scene.Simulate(pinnedAndBlocked().Blocked("New", "text"))
	cluster.SetKubeconfig(replacement.Kubeconfig())
	cluster.Expect(labels{"upgrade-blocker": "New"})
	cluster.ExpectQuiet(time.Second, func() { close(release) })
	expectOpen(t, old, 0)

	// Another cluster's credentials are refused, and the right ones end the back-off.
	cluster.SetKubeconfig(old.Kubeconfig(at("https://"+replacement.Address), func(_ *api.Cluster, u *api.AuthInfo) { u.Token = testbed.Canary }))
	cluster.ExpectReport(report.Unauthorized, "Unauthorized", "renew the kubeconfig")
	cluster.Report()
	cluster.SetKubeconfig(replacement.Kubeconfig())
	cluster.Expect(labels{"state": "current"})

	must(t, hub.Client.Delete(t.Context(), secret))
	cluster.Expect(labels{"state": "misconfigured", "upgrade-blocker": "New"})
	expectOpen(t, replacement, 0)
	cluster.Events()
}

func TestSleepingClustersAreNotDialled(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	cluster, spoke := addCurrent(scene, "c")
	cluster.SetPower(hivev1.ClusterPowerStateStopping)
	cluster.ExpectExactly(facts("hibernating"))
	expectOpen(t, spoke, 0)
	cluster.ExpectQuiet(time.Second, func() {
		for _, state := range []hivev1.ClusterPowerState{"WaitingForMachinesToStop", "Hibernating", "StartingMachines"} {
			cluster.SetPower(state)
			time.Sleep(200 * time.Millisecond)
		}
	})
	if dials := spoke.Stats().Dials; dials != 1 {
		t.Errorf("%d dials, want only the first", dials)
	}
	cluster.SetPower("SomethingNew")
	cluster.ExpectExactly(facts("current"))
}

func TestSpokeWithoutHTTP2(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	cluster, spoke := addCurrent(scene, "c", simulator.HTTP1Only)
	spoke.Set(pinnedAndBlocked().Blocked("OverHTTP1", "text"))
	cluster.Expect(labels{"upgrade-blocker": "OverHTTP1"})
	must(t, spoke.SetNetwork(simulator.Refuse))
	cluster.Expect(labels{"state": "unreachable"})
	must(t, spoke.Heal())
	cluster.Expect(labels{"state": "current"})
	must(t, hub.Client.Delete(t.Context(), cluster.Get()))
	expectOpen(t, spoke, 0)
}

func TestOnlyTheSecretsInUseAreFetchedAndOnlyOnce(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	cluster, spoke := addCurrent(scene, "c")
	must(t, hub.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: scene.Namespace, Name: "unrelated"}}))
	gets := func(name string) int {
		cluster.SettledWrites()
		count, err := hub.CountRequests(func(r testbed.Request) bool {
			return r.Resource == "secrets" && r.Namespace == scene.Namespace && r.Name == name
		})
		must(t, err)
		return count
	}
	before := gets("c-admin-kubeconfig")
	spoke.Set(pinnedAndBlocked().Blocked("Changed", "text"))
	cluster.Expect(labels{"upgrade-blocker": "Changed"})
	if after, unrelated := gets("c-admin-kubeconfig"), gets("unrelated"); before == 0 || after != before || unrelated > 0 {
		t.Errorf("the kubeconfig was fetched %d and then %d times, and another Secret %d times", before, after, unrelated)
	}
}
