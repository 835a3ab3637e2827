package faults

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestAPatchBuiltFromAStaleViewDoesNoHarm(t *testing.T) {
	scene := newScene(t)
	letTheAgentCreate(t, scene)
	gateway := throughGateway(t, scene)
	kubeconfig := scene.Simulate(pinnedAndBlocked()).Kubeconfig()

	// race adds a cluster, and changes it between the agent's decision and its write. The hub's answer
	// is checked, since the agent would soon put right the labels of a stale patch that had landed.
	race := func(t *testing.T, name string, wantAnswer int32, change func(*testbed.Cluster)) *testbed.Cluster {
		held, release := holdFirstPatch(t, gateway, name)
		cluster := scene.Add(name, kubeconfig).In(t)
		wait.Receive(t, held, "the agent's first patch")
		change(cluster)
		release()
		if answer := firstAnswer(t, cluster); answer != wantAnswer {
			t.Errorf("the hub answered the stale patch with %d, want %d", answer, wantAnswer)
		}
		return cluster
	}

	t.Run("a person pins first", func(t *testing.T) {
		race(t, "pinned", http.StatusConflict, func(cluster *testbed.Cluster) {
			cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Labels[wellknown.LabelPinnedZone] = fixture.ZoneC })
		}).ExpectExactly(facts("current").With(labels{"pinned-zone": fixture.ZoneC, "zone-state": "drifted"}))
	})
	t.Run("the name is reused", func(t *testing.T) {
		race(t, "reused", http.StatusConflict, func(cluster *testbed.Cluster) {
			must(t, hub.Client.Delete(t.Context(), cluster.Get()))
			scene.Add("reused", nil, func(cd *hivev1.ClusterDeployment) { cd.Spec.Installed = false })
		}).ExpectExactly(labels{"state": "installing"})
	})
	t.Run("the cluster is deleted", func(t *testing.T) {
		cluster := race(t, "deleted", http.StatusNotFound, func(cluster *testbed.Cluster) {
			must(t, hub.Client.Delete(t.Context(), cluster.Get()))
		})
		scene.AwaitIdle()
		if err := hub.Client.Get(t.Context(), cluster.Key, &hivev1.ClusterDeployment{}); !apierrors.IsNotFound(err) {
			t.Errorf("reading %s gave %v, want it not found", cluster.Key, err)
		}
	})
}

// letTheAgentCreate adds a right that the shipped RBAC withholds. Without it no kind of patch could
// recreate an object, and the test would say nothing about the kind that the agent sends.
func letTheAgentCreate(t *testing.T, scene *testbed.Scene) {
	scene.Add("not-installed", nil, func(cd *hivev1.ClusterDeployment) { cd.Spec.Installed = false }) // For the namespace.
	name := metav1.ObjectMeta{Namespace: scene.Namespace, Name: "create"}
	must(t, hub.Client.Create(t.Context(), &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{hivev1.HiveAPIGroup}, Resources: []string{"clusterdeployments"}, Verbs: []string{"create"}},
	}}))
	must(t, hub.Client.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: testbed.AgentNamespace, Name: testbed.AgentAccount}},
	}))
	config, err := clientcmd.BuildConfigFromFlags("", hub.AgentKubeconfig)
	must(t, err)
	asAgent, err := client.New(config, client.Options{Scheme: hub.Client.Scheme()})
	must(t, err)
	wait.Eventually(t, func() error {
		return asAgent.Create(t.Context(), fixture.ClusterDeployment(scene.Namespace, "probe"), client.DryRunAll)
	})
}

func holdFirstPatch(t *testing.T, gateway *testbed.Gateway, name string) (held <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() {
		close(arrived)
		<-released // At the latest when the test ends.
	})
	gateway.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/clusterdeployments/"+name) {
			hold()
		}
		return false
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return arrived, release
}

// firstAnswer waits for the status code of the agent's first write to the cluster.
func firstAnswer(t *testing.T, cluster *testbed.Cluster) (code int32) {
	t.Helper()
	wait.Eventually(t, func() error {
		_, err := hub.CountRequests(func(r testbed.Request) bool {
			if code == 0 && r.IsClusterWrite() && r.Namespace == cluster.Key.Namespace && r.Name == cluster.Key.Name {
				code = r.Code
			}
			return false
		})
		if err == nil && code == 0 {
			err = fmt.Errorf("the hub has answered no write to %s", cluster.Key)
		}
		return err
	})
	return code
}
