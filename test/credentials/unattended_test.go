package credentials_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const enrollerAccount = "spokewatch-enroller"

// enrollerOf stands in for the CronJob's controller and a kubelet: what it returns runs the pod's
// command with the rights of its account.
func enrollerOf(t testing.TB, on *testbed.Hub, env ...string) func(code int, texts ...string) string {
	t.Helper()
	var job batchv1.CronJob
	must(t, on.Client.Get(t.Context(), client.ObjectKey{Namespace: testbed.AgentNamespace, Name: enrollerAccount}, &job))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: "run"}, Spec: job.Spec.JobTemplate.Spec.Template.Spec}
	must(t, on.Client.Create(t.Context(), pod, client.DryRunAll))
	kubeconfig, err := on.ServiceAccountKubeconfig(t.Context(), job.Namespace, pod.Spec.ServiceAccountName)
	must(t, err)
	return func(code int, texts ...string) string {
		t.Helper()
		return runWith(t, append([]string{"KUBECONFIG=" + kubeconfig}, env...), strings.Join(pod.Spec.Containers[0].Args, " "), code, texts...)
	}
}

// installedFlags are those that the overlay adds to the agent's.
func installedFlags(t *testing.T, on *testbed.Hub) []string {
	t.Helper()
	var deployment appsv1.Deployment
	must(t, on.Client.Get(t.Context(), client.ObjectKey{Namespace: testbed.AgentNamespace, Name: testbed.AgentAccount}, &deployment))
	args := deployment.Spec.Template.Spec.Containers[0].Args
	return args[slices.Index(args, "--credentials-secret="+reader):]
}

// authority is a new serving certificate for loopback, whose bundle ends with its CA.
type authority struct{ bundle, key []byte }

func newAuthority(t *testing.T) authority {
	t.Helper()
	bundle, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	return authority{bundle, key}
}

// serveOn has a running API server take up the certificate. The test's own client cannot dial it afterwards.
func (a authority) serveOn(t *testing.T, spoke *controlplane.ControlPlane) {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(a.bundle)
	must(t, os.WriteFile(filepath.Join(spoke.Dir, "apiserver.key"), a.key, 0o600))
	must(t, os.WriteFile(filepath.Join(spoke.Dir, "apiserver.crt"), a.bundle, 0o600))
	wait.Eventually(t, func() error {
		conn, err := tls.Dial("tcp", strings.Trim(strings.TrimPrefix(spoke.Config.Host, "https://"), "/"), &tls.Config{RootCAs: roots})
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func TestTheDefaultInstallHeals(t *testing.T) {
	t.Parallel()
	own, spoke := startHub(t, "default", controlplane.HiveCRDs, controlplane.OCMCRDs), startSpoke(t, fixture.ThreeZone(), nil)
	public, publicRoots := newAuthority(t), filepath.Join(t.TempDir(), "roots.pem")
	must(t, os.WriteFile(publicRoots, public.bundle, 0o600))
	cronJob, scene := enrollerOf(t, own, "SSL_CERT_FILE="+publicRoots), own.NewScene(t)
	scene.DefaultAgent(append(installedFlags(t, own), "--cluster-write-interval=0", "--unreachable-after=2s"), "SSL_CERT_FILE="+publicRoots)
	cronJob(0, "0 clusters enrolled")

	cluster := scene.Add("one", spoke.AdminKubeconfig(), func(cd *hivev1.ClusterDeployment) {
		cd.Spec.Installed, cd.Spec.ClusterMetadata.ClusterID = false, "made-up"
	})
	stored := func() *corev1.Secret { return secretOf(t, own, scene.Namespace, reader) }
	expectHealthy := func() {
		t.Helper()
		must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(labels{"state": "current"}))
		before := stored().ResourceVersion
		if cronJob(0, "0 clusters enrolled", "1 needed nothing"); stored().ResourceVersion != before {
			t.Error("a run that found no need wrote the Secret")
		}
	}
	cronJob(0, "skipped: it is not installed yet")

	t.Log("It finishes installing, while one spoke is down and another refuses.")
	cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Spec.Installed = true })
	cluster.ExpectReport(report.Misconfigured, "SecretMissing", "CronJob spokewatch-enroller")
	dead := scene.Simulate(fixture.ThreeZone())
	must(t, dead.SetNetwork(simulator.Refuse))
	down := own.NewScene(t).Add("down", dead.Kubeconfig())
	refusing := own.NewScene(t).Add("refusing", edited(t, spoke.AdminKubeconfig(), func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
		*u = clientcmdapi.AuthInfo{Token: testbed.Canary}
	}))
	cronJob(1, "/one enrolled until", "and the ClusterDeployment declares", "1 cluster enrolled, 0 skipped, 2 failed.")
	cluster.Expect(labels{"state": "current"})
	down.Annotate(wellknown.AnnotationEnroll, "false")
	refusing.Annotate(wellknown.AnnotationEnroll, " False\n")
	expectHealthy()

	t.Log("Another opts out on its ManagedCluster.")
	paired := own.NewScene(t)
	paired.Add(paired.Namespace, spoke.AdminKubeconfig())
	addManaged(t, own, paired.Namespace, func(m *clusterv1.ManagedCluster) {
		m.Annotations = map[string]string{wellknown.AnnotationEnroll: "false"}
	})
	cronJob(0, paired.Namespace+" skipped: annotation", "0 clusters enrolled")

	t.Log("Its token passes half its life.")
	age := func(left time.Duration) {
		secret := stored()
		secret.Data["kubeconfig"] = edited(t, secret.Data["kubeconfig"], func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.Token = tokenSpoke{spoke, u.Token}.aged(t, left).token
		})
		must(t, own.Client.Update(t.Context(), secret))
	}
	age(46 * 24 * time.Hour)
	expectHealthy()
	age(44 * 24 * time.Hour)
	cronJob(0, "past half its life")
	expectHealthy()

	t.Log("It wakes with a token that has expired.")
	cluster.SetPower(hivev1.ClusterPowerStateHibernating)
	age(-time.Hour)
	cronJob(0, "skipped: it is hibernating")
	cluster.SetPower(hivev1.ClusterPowerStateRunning)
	cluster.ExpectReport(report.Unauthorized, "Unauthorized", "Run spokewatch enroll one -n "+scene.Namespace)
	cronJob(0, "1 cluster enrolled")
	cluster.Expect(labels{"state": "current"})

	t.Log("Its account has the rights of an older release.")
	role := &rbacv1.ClusterRole{}
	must(t, spoke.Client.Get(t.Context(), client.ObjectKey{Name: reader}, role))
	rules := slices.Clone(role.Rules)
	role.Rules = role.Rules[:len(rules)-1]
	must(t, spoke.Client.Update(t.Context(), role))
	cronJob(0, "ClusterRole spokewatch-reader was missing or out of date")
	must(t, spoke.Client.Get(t.Context(), client.ObjectKey{Name: reader}, role))
	if diff := cmp.Diff(rules, role.Rules); diff != "" {
		t.Errorf("the rules were not restored:\n%s", diff)
	}

	t.Log("The hub is restored, with the Secret and then without it.")
	backup, secret := cluster.Get(), stored()
	if _, found := secret.Labels["cluster.open-cluster-management.io/backup"]; !found {
		t.Errorf("no backup would take a Secret with labels %v", secret.Labels)
	}
	for _, object := range []client.Object{backup, secret} {
		must(t, own.Client.Delete(t.Context(), object))
		object.SetResourceVersion("")
		object.SetOwnerReferences(nil)
		object.SetManagedFields(nil)
		must(t, own.Client.Create(t.Context(), object))
	}
	cronJob(0, "lacked its owner")
	if owners := stored().OwnerReferences; len(owners) != 1 || owners[0].UID != backup.UID {
		t.Errorf("the Secret's owners are %v", owners)
	}
	must(t, own.Client.Delete(t.Context(), stored()))
	cronJob(0, "1 cluster enrolled")
	expectHealthy()

	t.Log("Its API gets a public certificate, and then one whose CA Hive puts in the admin kubeconfig.")
	public.serveOn(t, spoke)
	expectHealthy()
	custom := newAuthority(t)
	custom.serveOn(t, spoke)
	must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(labels{"state": "unreachable"}))
	cronJob(1, "not trusted")
	cluster.SetKubeconfig(edited(t, spoke.AdminKubeconfig(), func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		c.CertificateAuthorityData = custom.bundle
	}))
	cronJob(0, "its CA had changed")
	cluster.Expect(labels{"state": "current"})
	expectHealthy()

	t.Log("It moves to an address that is down while its token is young, which is the agent's to report.")
	cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Spec.ControlPlaneConfig.APIURLOverride = dead.Address })
	cluster.EditStatus(func(status *hivev1.ClusterDeploymentStatus) {
		status.Conditions = []hivev1.ClusterDeploymentCondition{{Type: hivev1.ActiveAPIURLOverrideCondition, Status: corev1.ConditionTrue}}
	})
	cronJob(0, "/one skipped: its token is not due")
}

// BenchmarkARunThatFindsNoNeed gives each of 1,000 clusters a handshake and requests of its own, on one real spoke.
func BenchmarkARunThatFindsNoNeed(b *testing.B) {
	own, spoke := startHub(b, "default", controlplane.HiveCRDs), startSpoke(b, fixture.ThreeZone(), nil)
	cronJob := enrollerOf(b, own)
	must(b, own.Register(b.Context(), fixture.ClusterDeployment("first", "first"), spoke.AdminKubeconfig()))
	cronJob(0, "1 cluster enrolled")
	first := secretOf(b, own, "first", reader)
	for i := range 999 {
		cd := fixture.ClusterDeployment(fmt.Sprint("c", i), fmt.Sprint("c", i))
		must(b, own.Register(b.Context(), cd, spoke.AdminKubeconfig()))
		owner := first.OwnerReferences[0]
		owner.Name, owner.UID = cd.Name, cd.UID
		meta := metav1.ObjectMeta{Namespace: cd.Namespace, Name: reader, Labels: first.Labels, OwnerReferences: []metav1.OwnerReference{owner}}
		must(b, own.Client.Create(b.Context(), &corev1.Secret{ObjectMeta: meta, Data: first.Data}))
	}
	for b.Loop() {
		cronJob(0, "0 clusters enrolled, 0 skipped, 0 failed. 1000 needed nothing.")
	}
}
