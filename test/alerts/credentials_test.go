package alerts_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/ingress"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func tokenOf(t *testing.T, kubeconfig []byte) string {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	must(t, err)
	return config.BearerToken
}

func TestAnAdminKubeconfigLeavesAlertsUncheckedAndThereAreTwoWaysOut(t *testing.T) {
	s := newScene(t)
	s.stack.Serve(ingress.Firing(ingress.Watchdog, ingress.Critical("etcdNoLeader")))
	agent := s.agent()
	cluster := s.Add("c", spoke.AdminKubeconfig())
	expectUnchecked(cluster, "no token", "spokewatch enroll")
	cluster.Expect(unknown)
	s.onHub("upgrades", 0, "Alerts(unchecked)", "spokewatch enroll", "spokewatch.io/accept=AlertFiring")

	cluster.Annotate(wellknown.AnnotationAccept, "AlertFiring")
	cluster.Expect(ready)
	if s.stack.Requests() > 0 {
		t.Error("the Route was asked with no token")
	}
	cluster.Unannotate(wellknown.AnnotationAccept)
	cluster.Expect(unknown)

	s.onHub("enroll", 0, "1 cluster enrolled")
	must(t, agent.Stop())
	s.agent(ownSecret)
	cluster.Expect(heldBack)
	s.onHub("check c", 3, "etcdNoLeader (critical)", "AlertFiring:etcdNoLeader")
	s.stack.Serve(ingress.Firing(ingress.Watchdog))
	if output := s.onHub("check c", 0) + s.onHub("upgrades", 0); strings.Contains(strings.ToLower(output), "alert") {
		t.Errorf("a ready cluster's output speaks of alerts:\n%s", output)
	}
}

func TestEachRightIsNeededAndNamed(t *testing.T) {
	s := newScene(t)
	s.agent()
	cluster := s.Add("c", reader)
	cluster.Expect(ready)
	for _, test := range []struct{ name, says string }{
		{"thanos-querier", "get routes.route.openshift.io thanos-querier"},
		{"k8s", "The monitoring stack refuses the token"},
		{"default-ingress-cert", "get configmaps default-ingress-cert"},
	} {
		rules := slices.DeleteFunc(source.Rights(), func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.ResourceNames, test.name) })
		kubeconfig, err := ingress.TokenKubeconfig(t.Context(), spoke, s.Namespace+"-without-"+test.name, rules)
		must(t, err)
		cluster.SetKubeconfig(kubeconfig)
		expectUnchecked(cluster, "HTTP 403", test.says)
		cluster.Expect(unknown)
	}
}

func TestInspectTakesTheTokenFromWhereverTheKubeconfigDoes(t *testing.T) {
	s := newScene(t)
	s.stack.Serve(ingress.Firing(ingress.Watchdog, ingress.Critical("etcdNoLeader")))
	token, file := tokenOf(t, reader), filepath.Join(t.TempDir(), "token")
	must(t, os.WriteFile(file, []byte(token+"\n"), 0o600))
	credential := fmt.Sprintf(`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":%q}}`, token)
	for _, user := range []clientcmdapi.AuthInfo{
		{Token: token},
		{TokenFile: file},
		{Exec: &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "/bin/echo", Args: []string{credential}, InteractiveMode: "Never"}},
	} {
		config, err := clientcmd.Load(reader)
		must(t, err)
		config.AuthInfos["reader"] = &user
		kubeconfig, err := clientcmd.Write(*config)
		must(t, err)
		s.run(kubeconfig, "inspect", 0, "AlertFiring", "etcdNoLeader")
	}
	s.run(spoke.AdminKubeconfig(), "inspect -o json", 0, `"spokewatch.io/upgrade-ready": "unknown"`, "oc login")
}

// addManaged registers the spoke as an imported cluster, with the Secret that a ManagedServiceAccount yields.
func (s *scene) addManaged(addresses ...clusterv1.ClientConfig) (expect func(want labels, says string)) {
	t := s.t
	cluster := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace, Labels: map[string]string{"vendor": "OpenShift"}}}
	cluster.Spec.ManagedClusterClientConfigs = addresses
	must(t, s.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Namespace}}))
	must(t, s.Client.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "spokewatch-reader"},
		Data:       map[string][]byte{"token": []byte(tokenOf(t, reader)), "ca.crt": spoke.Config.CAData},
	}))
	must(t, s.Client.Create(t.Context(), cluster))
	return func(want labels, says string) {
		t.Helper()
		wait.Eventually(t, func() error {
			must(t, s.Client.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
			if report := cluster.Annotations[wellknown.AnnotationReport]; !strings.Contains(report, says) {
				return fmt.Errorf("the report lacks %q: %s", says, report)
			}
			return testbed.LabelsOf(cluster.Labels).Check(want)
		})
	}
}

func TestAManagedServiceAccountsTokenReadsAlerts(t *testing.T) {
	s := newScene(t)
	s.stack.Serve(ingress.Firing(ingress.Watchdog, ingress.Critical("etcdNoLeader")))
	s.agent(ownSecret, "--managed-clusters")
	s.addManaged(clusterv1.ClientConfig{URL: spoke.Config.Host})(heldBack, "etcdNoLeader")
}

func TestAlertsComeThroughClusterProxyToo(t *testing.T) {
	s := newScene(t)
	s.stack.Serve(ingress.Firing(ingress.Watchdog, ingress.Critical("etcdNoLeader")))
	target, err := url.Parse(spoke.Config.Host)
	must(t, err)
	api := httputil.NewSingleHostReverseProxy(target)
	api.FlushInterval = -1
	api.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(spoke.Config))
	must(t, err)
	var exposed atomic.Bool
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/"+s.Namespace, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/api/v1/namespaces/openshift-monitoring/services/https:thanos-querier:9091/proxy-service/api/v1/query":
			api.ServeHTTP(w, r)
		case exposed.Load():
			s.stack.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})))
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	authority := filepath.Join(t.TempDir(), "ca.crt")
	must(t, os.WriteFile(authority, testbed.CertificatePEM(proxy), 0o600))

	s.agent(ownSecret, "--managed-clusters", "--cluster-proxy", proxy.URL, "--cluster-proxy-ca", authority)
	expect := s.addManaged()
	expect(unknown, "cluster-proxy-exposed-services")
	exposed.Store(true)
	expect(heldBack, "etcdNoLeader")
}
