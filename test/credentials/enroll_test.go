package credentials_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func expectAbsent(t *testing.T, server *controlplane.ControlPlane, namespace string, kinds ...client.Object) {
	t.Helper()
	for _, kind := range kinds {
		if err := server.Client.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: reader}, kind); !apierrors.IsNotFound(err) {
			t.Errorf("%T %s exists, or: %v", kind, reader, err)
		}
	}
}

func TestEnrollingRenewingAndRemoving(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	spoke := startSpoke(t, fixture.ThreeZone().WithGate("ack-4.18-x", "Read this."), map[string]string{"service-account-max-token-expiration": "48h"})
	cluster := scene.Add("one", spoke.AdminKubeconfig())
	enroll := "enroll -n " + scene.Namespace
	stored := func() []byte { return secretOf(t, hub, scene.Namespace, reader).Data["kubeconfig"] }

	run(t, hub, enroll+" --dry-run", 0, "/one would be enrolled, with Secret "+reader)
	expectAbsent(t, hub.ControlPlane, scene.Namespace, &corev1.Secret{})
	expectAbsent(t, spoke, "", &corev1.Namespace{}, &rbacv1.ClusterRole{})

	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: reader}}
	must(t, spoke.Client.Create(t.Context(), role))
	run(t, hub, enroll, 1, "ClusterRole spokewatch-reader without the label")
	run(t, hub, enroll+" --remove", 0, "was not enrolled")
	expectAbsent(t, spoke, "", &corev1.Namespace{})
	must(t, spoke.Client.Delete(t.Context(), role))

	if output := run(t, hub, enroll+" --duration 1h", 0, "[1/1] "+scene.Namespace+"/one enrolled until 2", "1 cluster enrolled, 0 skipped, 0 failed."); strings.Contains(output, "longest") {
		t.Errorf("the token was not shortened:\n%s", output)
	}
	first := stored()
	if config := configOf(t, first); len(config.KeyData)+len(config.CertData) > 0 {
		t.Error("the admin's certificate was stored")
	}
	if owners := secretOf(t, hub, scene.Namespace, reader).OwnerReferences; len(owners) != 1 || owners[0].UID != cluster.Get().UID {
		t.Errorf("the Secret's owners are %v", owners)
	}
	expectOnlyToRead(t, spoke, first)

	must(t, spoke.Client.Get(t.Context(), client.ObjectKey{Name: reader}, role))
	granted := role.Rules
	role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"}}}
	must(t, spoke.Client.Update(t.Context(), role))
	run(t, hub, enroll, 0, "the longest that the cluster allows")
	role = &rbacv1.ClusterRole{}
	must(t, spoke.Client.Get(t.Context(), client.ObjectKey{Name: reader}, role))
	if diff := cmp.Diff(granted, role.Rules); diff != "" || bytes.Equal(first, stored()) {
		t.Errorf("a second run must give a new token and restore the rules:\n%s", diff)
	}

	run(t, hub, enroll+" --remove --dry-run", 0, "would lose its account and Secret "+reader)
	renewed := clientOf(t, spoke, stored())
	must(t, renewed.List(t.Context(), &corev1.NodeList{}))
	run(t, hub, enroll+" --remove", 0, "lost its account and Secret "+reader)
	expectAbsent(t, hub.ControlPlane, scene.Namespace, &corev1.Secret{})
	expectAbsent(t, spoke, "", &rbacv1.ClusterRole{}, &rbacv1.ClusterRoleBinding{})
	run(t, hub, enroll+" --remove", 0, "was not enrolled")
	// No controller runs here to finish deleting the namespace.
	run(t, hub, enroll, 1, "Namespace spokewatch-reader is still being deleted")
	namespace := &corev1.Namespace{}
	must(t, spoke.Client.Get(t.Context(), client.ObjectKey{Name: reader}, namespace))
	namespace.Spec.Finalizers = nil
	must(t, spoke.Client.SubResource("finalize").Update(t.Context(), namespace))

	run(t, hub, enroll, 0)
	awaitError(t, apierrors.IsUnauthorized, func() error { return renewed.List(t.Context(), &corev1.NodeList{}) })
}

func expectOnlyToRead(t *testing.T, spoke *controlplane.ControlPlane, kubeconfig []byte) {
	t.Helper()
	c, ctx := clientOf(t, spoke, kubeconfig), t.Context()
	must(t, c.Get(ctx, client.ObjectKey{Namespace: "openshift-config-managed", Name: "admin-gates"}, &corev1.ConfigMap{}))
	version, nothing := &configv1.ClusterVersion{ObjectMeta: metav1.ObjectMeta{Name: "version"}}, client.RawPatch(types.MergePatchType, []byte("{}"))
	for what, err := range map[string]error{
		"list Secrets":          c.List(ctx, &corev1.SecretList{}),
		"get a Secret":          c.Get(ctx, client.ObjectKey{Namespace: reader, Name: "any"}, &corev1.Secret{}),
		"create a Secret":       c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: reader, Name: "any"}}),
		"list ConfigMaps":       c.List(ctx, &corev1.ConfigMapList{}),
		"get another ConfigMap": c.Get(ctx, client.ObjectKey{Namespace: "openshift-config", Name: "other"}, &corev1.ConfigMap{}),
		"acknowledge a gate":    c.Patch(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-config", Name: "admin-acks"}}, nothing),
		"start an update":       c.Patch(ctx, version, nothing),
		"delete a node":         c.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "master-0"}}),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("the account must be forbidden to %s, and got: %v", what, err)
		}
	}
}

func edited(t *testing.T, kubeconfig []byte, change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) []byte {
	t.Helper()
	config, err := clientcmd.Load(kubeconfig)
	must(t, err)
	context := config.Contexts[config.CurrentContext]
	change(config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo])
	written, err := clientcmd.Write(*config)
	must(t, err)
	return written
}

func TestEnrollGoesOnPastEveryKindOfTrouble(t *testing.T) {
	t.Parallel()
	scene, spoke := hub.NewScene(t), startSpoke(t, fixture.ThreeZone(), nil)
	admin := spoke.AdminKubeconfig()
	var want []string
	add := func(name string, kubeconfig []byte, outcome string, changes ...func(*hivev1.ClusterDeployment)) *testbed.Cluster {
		want = append(want, "/"+name+" "+outcome)
		return scene.Add(name, kubeconfig, changes...)
	}
	annotated := func(key, value string) func(*hivev1.ClusterDeployment) {
		return func(cd *hivev1.ClusterDeployment) { cd.Annotations[key] = value }
	}

	down := scene.Simulate(fixture.ThreeZone())
	must(t, down.SetNetwork(simulator.Refuse))
	// These come first, and are more than the other commands put up with in a row.
	for i := range 20 {
		add(fmt.Sprint("a-down-", i), down.Kubeconfig(), "failed: reading the ClusterVersion: the connection was re")
	}
	for field, change := range map[string]func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo){
		"exec": func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.Exec = &clientcmdapi.ExecConfig{Command: testbed.Canary}
		},
		"tokenFile":                func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) { u.TokenFile = testbed.Canary },
		"proxy-url":                func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.ProxyURL = spoke.Config.Host },
		"insecure-skip-tls-verify": func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { c.InsecureSkipTLSVerify = true },
	} {
		name := strings.ToLower(field)
		add(name, edited(t, admin, change), fmt.Sprintf("failed: its admin Secret %s-admin-kubeconfig cannot be used: the kubeconfig's %s is refused", name, field))
	}
	add("garbled", []byte("{"+testbed.Canary), "failed: its admin Secret garbled-admin-kubeconfig cannot be used: the kubeconfig cannot be parsed")
	add("no-secret", nil, "failed: its admin kubeconfig Secret no-secret-admin-kubeconfig was not found")
	add("revoked", edited(t, admin, func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
		*u = clientcmdapi.AuthInfo{Token: testbed.Canary}
	}),
		"failed: reading the ClusterVersion: the credentials were refused")
	add("not-openshift", hub.AdminKubeconfig(), "failed: reading the ClusterVersion: it was not found")
	elsewhere, err := report.Report{State: report.Current, ClusterID: "another"}.Encode()
	must(t, err)
	add("mixed-up", admin, "failed: the admin kubeconfig leads to cluster", annotated(wellknown.AnnotationReport, elsewhere),
		func(cd *hivev1.ClusterDeployment) { cd.Spec.ClusterMetadata.ClusterID = "another" })
	add("taken", admin, "failed: its Secret taken-ro was not made by enroll")
	add("rotated", admin, "skipped: a ManagedServiceAccount keeps its Secret")
	for name, owners := range map[string][]metav1.OwnerReference{
		"taken-ro":   nil,
		"rotated-ro": {{APIVersion: "authentication.open-cluster-management.io/v1beta1", Kind: "ManagedServiceAccount", Name: "rotated-ro", UID: "1"}},
	} {
		must(t, hub.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: scene.Namespace, Name: name, OwnerReferences: owners}}))
	}
	add("installing", nil, "skipped: it is not installed yet", func(cd *hivev1.ClusterDeployment) { cd.Spec.Installed = false })
	add("paused", admin, "skipped: it is paused", annotated(wellknown.HiveReconcilePause, "True"))
	add("fake", admin, "skipped: it is a fake cluster", annotated(wellknown.HiveFakeCluster, "true"))
	add("asleep", admin, "skipped: it is hibernating").SetPower(hivev1.ClusterPowerStateHibernating)

	moved := add("z-moved", edited(t, admin, func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) {
		c.Server = configOf(t, down.Kubeconfig()).Host
	}), "enrolled",
		func(cd *hivev1.ClusterDeployment) { cd.Spec.ControlPlaneConfig.APIURLOverride = spoke.Config.Host })
	moved.EditStatus(func(status *hivev1.ClusterDeploymentStatus) {
		status.Conditions = []hivev1.ClusterDeploymentCondition{{Type: hivev1.ActiveAPIURLOverrideCondition, Status: corev1.ConditionTrue}}
	})
	odd := &metav1.PartialObjectMetadata{ObjectMeta: add("z-odd", admin, "enrolled").Get().ObjectMeta}
	odd.SetGroupVersionKind(hivev1.SchemeGroupVersion.WithKind("ClusterDeployment"))
	// The CRD accepts this duration, and Go cannot parse it.
	must(t, hub.Client.Patch(t.Context(), odd, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"hibernateAfter":"9999999h"}}`))))

	enroll := "enroll --write-qps 500 -n " + scene.Namespace
	run(t, hub, enroll+" z-odd", 1, "37 clusters in namespace "+scene.Namespace+" would share Secret "+reader)
	run(t, hub, enroll+" z-odd --credentials-secret {name}-admin-kubeconfig", 1, "was not made by enroll")
	enroll += " --credentials-secret {name}-ro"
	run(t, hub, enroll, 1, append(want, "2 clusters enrolled, 5 skipped, 30 failed.")...)
	run(t, hub, enroll+" asleep", 1, "had to be skipped")
	run(t, hub, enroll+" --remove asleep", 1, "failed: it is hibernating")
	run(t, hub, enroll+" --remove taken", 0, "/taken lost its account\n")
	if data := secretOf(t, hub, scene.Namespace, "taken-ro").Data; len(data) > 0 {
		t.Error("someone else's Secret was changed")
	}
}

func TestEnrollRefusesBadFlags(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--duration 1m":                    "from 10m",
		"--duration 999999h":               "from 10m",
		"--duration 1h --remove":           "either --duration or --remove",
		"--if-needed --remove":             "either --if-needed or --remove",
		"--credentials-secret=":            "not the name of a Secret",
		"--credentials-secret {namespace}": "only {name}",
		"-A -n one":                        "either --namespace or --all-namespaces",
	} {
		run(t, hub, "enroll "+flags, 2, want)
	}
	run(t, hub, "enroll nobody -n default", 1, `no ClusterDeployment named "nobody"`)
}
