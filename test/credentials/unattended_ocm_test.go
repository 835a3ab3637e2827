package credentials_test

import (
	"fmt"
	"io"
	"log"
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
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/spoke/account"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func kubectl(t *testing.T, on *controlplane.ControlPlane, args ...string) string {
	t.Helper()
	output, err := on.Kubectl(t.Context(), args...)
	must(t, err)
	return output
}

// The parts share two servers, and run in turn because the enroller sees the whole hub.
func TestTheDefaultInstallForOpenClusterManagement(t *testing.T) {
	wait.Slow(t, "starts a hub and a spoke of its own")
	t.Parallel()
	own, spoke := startHub(t, "default-ocm", controlplane.HiveCRDs, controlplane.OCMCRDs), startTokenSpoke(t, fixture.ThreeZone())
	startAgent(t, own, installedFlags(t, own)...)
	t.Run("an imported cluster is enrolled", func(t *testing.T) { anImportedClusterIsEnrolled(t, own, spoke) })
	t.Run("the policy confines the enroller", func(t *testing.T) { thePolicyConfinesTheEnroller(t, own) })
	t.Run("a ManagedCluster lends its CA", func(t *testing.T) { aManagedClusterLendsItsCA(t, own, spoke) })
	t.Run("a hosted cluster is listed once", func(t *testing.T) { aHostedClusterIsListedOnce(t, own) })
}

func anImportedClusterIsEnrolled(t *testing.T, own *testbed.Hub, spoke tokenSpoke) {
	cronJob := enrollerOf(t, own)
	imported := addManaged(t, own, "imported", spoke.address)
	addManaged(t, own, "eks", func(m *clusterv1.ManagedCluster) { m.Labels["vendor"] = "EKS" })
	addManaged(t, own, "by-hand", spoke.address)
	putSecret(t, own, "by-hand", spoke.secret())
	cronJob(0, "the hub has no ManagedServiceAccount API", "0 clusters enrolled, 2 skipped")

	kubectl(t, own.ControlPlane, "apply", "-f", "testdata/addon-crds.yaml")
	kubectl(t, own.ControlPlane, "wait", "--for=condition=Established", "-f", "testdata/addon-crds.yaml")
	cronJob(0, "imported enrolled, with ManagedServiceAccount", "by-hand skipped: its Secret", "1 cluster enrolled, 1 skipped")
	sample := []string{"-n", "imported", "-f", program.InRepo("config", "samples", "managed-serviceaccount.yaml")}
	get := func(field string) string {
		return kubectl(t, own.ControlPlane, append([]string{"get", "-o", "jsonpath={.items[*]." + field + "}"}, sample...)...)
	}
	specs, versions := get("spec"), get("metadata.resourceVersion")
	if cronJob(0, "1 needed nothing"); get("metadata.resourceVersion") != versions {
		t.Error("a run that found no need wrote something")
	}
	kubectl(t, own.ControlPlane, "patch", "-n", "imported", "clusterpermission", account.PermissionName, "--type=json", `-p=[{"op":"remove","path":"/spec/clusterRole/rules/3"}]`)
	if cronJob(0, "1 cluster enrolled"); get("spec") != specs {
		t.Errorf("an older release's rights became %s, want %s", get("spec"), specs)
	}

	// The test stands in for the add-on, whose first token has expired.
	imported.expectState(report.Misconfigured, "comes from a ManagedServiceAccount")
	secret := &corev1.Secret{Data: spoke.aged(t, -time.Hour).secret(), ObjectMeta: metav1.ObjectMeta{
		Namespace: "imported", Name: reader, Labels: map[string]string{"authentication.open-cluster-management.io/is-managed-serviceaccount": "true"},
	}}
	must(t, own.Client.Create(t.Context(), secret))
	imported.expectState(report.Unauthorized, "ManagedServiceAccount spokewatch-reader should renew them")
	secret.Data = spoke.secret()
	must(t, own.Client.Update(t.Context(), secret))
	imported.expect(labels{"state": "current"})

	// Once adopted it keeps that account, and its ClusterDeployment borrows the address.
	must(t, own.Register(t.Context(), fixture.ClusterDeployment("imported", "imported"), spoke.AdminKubeconfig()))
	kubectl(t, own.ControlPlane, "wait", "-n", "imported", "clusterdeployment/imported", `--for=jsonpath={.metadata.labels.spokewatch\.io/state}=current`, "--timeout=60s")
	cronJob(0, "1 needed nothing")
	run(t, own, "enroll -n imported --remove --dry-run", 0, "would lose ManagedServiceAccount spokewatch-reader and ClusterPermission")
	addManaged(t, own, "leaving")
	run(t, own, "enroll -n leaving", 0, "1 cluster enrolled")
	run(t, own, "enroll -n leaving --remove", 0, "lost ManagedServiceAccount spokewatch-reader and ClusterPermission")
	run(t, own, "enroll -n leaving --remove", 0, "was not enrolled")
}

func thePolicyConfinesTheEnroller(t *testing.T, own *testbed.Hub) {
	enroller := clientOf(t, own.ControlPlane, kubeconfigOf(t, own.ControlPlane, testbed.AgentNamespace, enrollerAccount))
	const secret, permission = "v1 Secret ", "rbac.open-cluster-management.io/v1alpha1 ClusterPermission "
	for _, test := range []struct{ object, namespace, fields, refusal string }{
		{secret + reader, "eks", `"type":"Opaque"`, ""},
		{secret + "other", "eks", `"type":"Opaque"`, `cannot patch resource "secrets"`},
		{secret + reader, "eks", `"type":"example.com/other"`, "of type Opaque"},
		{permission + account.PermissionName, "imported", `"spec":{"clusterRole":{"rules":[{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]}]}}`, "only the rights"},
		{permission + "other", "imported", `"spec":{}`, `cannot patch resource "clusterpermissions"`},
	} {
		words := strings.Fields(test.object)
		object := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: words[0], Kind: words[1]}, ObjectMeta: metav1.ObjectMeta{Namespace: test.namespace, Name: words[2]}}
		body := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":%q},%s}`, words[0], words[1], words[2], test.fields)
		awaitError(t, func(err error) bool {
			return test.refusal == "" && err == nil || test.refusal != "" && apierrors.IsForbidden(err) && strings.Contains(err.Error(), test.refusal)
		}, func() error {
			return enroller.Patch(t.Context(), object, client.RawPatch(types.ApplyYAMLPatchType, body), client.DryRunAll, client.FieldOwner("spokewatch-enroll"), client.ForceOwnership)
		})
	}
	agent := clientOf(t, own.ControlPlane, kubeconfigOf(t, own.ControlPlane, testbed.AgentNamespace, testbed.AgentAccount))
	if err := agent.Get(t.Context(), client.ObjectKeyFromObject(fixture.KubeconfigSecret("imported", "imported", nil)), &corev1.Secret{}); !apierrors.IsForbidden(err) {
		t.Errorf("the agent must be forbidden an admin kubeconfig, and got: %v", err)
	}
}

func aManagedClusterLendsItsCA(t *testing.T, own *testbed.Hub, spoke tokenSpoke) {
	scene := own.NewScene(t)
	cluster := scene.Add(scene.Namespace, edited(t, spoke.AdminKubeconfig(), func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		c.CertificateAuthorityData = newAuthority(t).bundle
	}))
	run(t, own, "enroll -n "+scene.Namespace, 1, "not trusted")
	addManaged(t, own, scene.Namespace, spoke.address, func(m *clusterv1.ManagedCluster) {
		m.Spec.ManagedClusterClientConfigs[0].CABundle = spoke.Config.CAData
	})
	enrollerOf(t, own)(0, scene.Namespace+" enrolled until")
	cluster.Expect(labels{"state": "current"})
	run(t, own, "rehearse "+scene.Namespace+" -n "+scene.Namespace, 0, "rehearsed")
}

func aHostedClusterIsListedOnce(t *testing.T, own *testbed.Hub) {
	hosted := func(m *clusterv1.ManagedCluster) {
		m.Annotations = map[string]string{"import.open-cluster-management.io/klusterlet-deploy-mode": "Hosted"}
	}
	expectAside := func(cluster *testbed.Cluster) {
		t.Helper()
		cluster.ExpectExactly(labels{})
		cluster.Await(func(cd *hivev1.ClusterDeployment) error {
			if !strings.Contains(cd.Annotations[wellknown.AnnotationReport], "FollowedAsManagedCluster") {
				return fmt.Errorf("%s has not stepped aside", cd.Name)
			}
			return nil
		})
	}
	marked := own.NewScene(t).Add("guest", nil, func(cd *hivev1.ClusterDeployment) { cd.Labels["agentClusterRef"] = "guest" })
	namesake := own.NewScene(t).Add("guest", nil)
	marked.Expect(labels{"state": "misconfigured"})
	guest := addManaged(t, own, "guest", hosted)
	guest.expect(labels{"state": "misconfigured"})
	expectAside(marked)
	namesake.Expect(labels{"state": "misconfigured"})
	if output := run(t, own, "status -A --no-headers", 0, namesake.Key.Namespace+" "); strings.Contains(output, marked.Key.Namespace+" ") {
		t.Errorf("the cluster is listed twice:\n%s", output)
	}
	run(t, own, "status guest -n "+marked.Key.Namespace, 0, "followed as ManagedCluster guest")
	must(t, own.Client.Delete(t.Context(), guest.get()))
	marked.Expect(labels{"state": "misconfigured"})

	// Only its id ties this one to its ManagedCluster, and its gates are open until then.
	scene := own.NewScene(t)
	unmarked := scene.Add("old", nil)
	putSecret(t, own, scene.Namespace, map[string][]byte{"kubeconfig": scene.Simulate(fixture.Hosted()).Kubeconfig()})
	unmarked.Expect(labels{"upgrade-ready": "true"})
	addManaged(t, own, "renamed", hosted, func(m *clusterv1.ManagedCluster) { m.Labels["clusterID"] = unmarked.Report().ClusterID })
	expectAside(unmarked)
}

func TestAnotherProductRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	agent := scene.Agent(overlayFlags...)
	// The hub's own API server is a Kubernetes that is not OpenShift.
	putSecret(t, hub, scene.Namespace, map[string][]byte{"kubeconfig": hub.AdminKubeconfig()})
	cluster := addManaged(t, hub, scene.Namespace, func(m *clusterv1.ManagedCluster) { m.Labels = nil })
	cluster.expectState(report.Partial, "it is not OpenShift")
	scene.ExpectMetric(agent, `spokewatch_clusters{state="partial"}`, 0)
	scene.ExpectMetric(agent, "spokewatch_longest_unread_seconds", 0)

	cluster.edit(func(m *clusterv1.ManagedCluster) { m.Labels["vendor"] = "OpenShift" })
	scene.ExpectMetric(agent, `spokewatch_clusters{state="partial"}`, 1)
	if unread := scene.Metrics(agent)["spokewatch_longest_unread_seconds"]; unread <= 0 {
		t.Errorf("it has been unread for %v s", unread)
	}
}

func TestClusterProxy(t *testing.T) {
	t.Parallel()
	scene, spoke := hub.NewScene(t), startTokenSpoke(t, fixture.ThreeZone())
	name := scene.Namespace
	target, err := url.Parse(spoke.Config.Host)
	must(t, err)
	tunnel := httputil.NewSingleHostReverseProxy(target)
	tunnel.FlushInterval, tunnel.ErrorLog = -1, log.New(io.Discard, "", 0)
	tunnel.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(spoke.Config))
	must(t, err)
	var refusals, requests atomic.Int32
	var noTunnel atomic.Bool
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1); {
		case strings.Contains(r.URL.Path, "/infrastructures") && refusals.CompareAndSwap(1, 0):
			http.Error(w, "the token could not be reviewed", http.StatusUnauthorized)
		case noTunnel.Load():
			w.WriteHeader(http.StatusBadGateway)
		default:
			http.StripPrefix("/"+name, tunnel).ServeHTTP(w, r)
		}
	}))
	proxy.EnableHTTP2, proxy.Config.ErrorLog = true, tunnel.ErrorLog
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	caFile := filepath.Join(t.TempDir(), "service-ca.crt")
	must(t, os.WriteFile(caFile, newAuthority(t).bundle, 0o600))
	proxyFlags := []string{"--cluster-proxy=" + proxy.URL + "/", "--cluster-proxy-ca=" + caFile}
	agent := scene.Agent(slices.Concat(proxyFlags, []string{"--refresh-interval=1s"}, overlayFlags)...)
	rehearse := "rehearse " + name + " -n " + name + " "

	// It has no address, and the proxy's CA has rotated.
	putSecret(t, hub, name, spoke.secret())
	cluster := addManaged(t, hub, name)
	cluster.expectState(report.Unreachable, "--cluster-proxy-ca")
	must(t, os.WriteFile(caFile, testbed.CertificatePEM(proxy), 0o600))
	run(t, hub, "resync -n "+name, 0)
	cluster.expectExactly(testbed.ThreeZoneLabels())
	run(t, hub, rehearse, 1, "may be reached with --cluster-proxy")
	run(t, hub, rehearse+strings.Join(proxyFlags, " "), 0, "rehearsed")

	version, dials := cluster.get().ResourceVersion, scene.Metrics(agent)["spokewatch_dials_total"]
	refusals.Store(1)
	scene.ExpectMetric(agent, "spokewatch_dials_total", dials+1)
	scene.ExpectMetric(agent, "spokewatch_connections", 1)
	wait.Consistently(t, 2*time.Second, func() error {
		if object := cluster.get(); object.ResourceVersion != version {
			return fmt.Errorf("one 401 led to a write: %v", object.Labels)
		}
		return nil
	})

	dead := scene.Simulate(fixture.ThreeZone())
	must(t, dead.SetNetwork(simulator.Refuse))
	cluster.edit(func(m *clusterv1.ManagedCluster) {
		m.Spec.ManagedClusterClientConfigs = []clusterv1.ClientConfig{{URL: "https://" + dead.Address}}
	})
	run(t, hub, "resync -n "+name, 0)
	noTunnel.Store(true)
	cluster.expectState(report.Unreachable, "read through cluster-proxy")
	cluster.edit(spoke.address)
	cluster.expectExactly(testbed.ThreeZoneLabels())

	// Hive must reach its own clusters, so the proxy is not for those.
	before := requests.Load()
	deployment := scene.Add(name, nil)
	deployment.EditStatus(func(status *hivev1.ClusterDeploymentStatus) { status.APIURL = "https://" + dead.Address })
	deployment.ExpectReport(report.Unreachable, "ConnectionRefused", "")
	if run(t, hub, rehearse+strings.Join(proxyFlags, " "), 1, "refused"); requests.Load() != before {
		t.Error("a ClusterDeployment's cluster was read through the proxy")
	}
}
