package integration

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func mayRead(group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: []string{"get", "list", "watch"}}
}

// limitedUser makes a service account with only these rights.
func (s realSpoke) limitedUser(t *testing.T, name string, rules ...rbacv1.PolicyRule) (kubeconfig []byte, role *rbacv1.ClusterRole, account *corev1.ServiceAccount) {
	t.Helper()
	ctx := t.Context()
	account = &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	role = &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}
	must(t, s.Client.Create(ctx, account))
	must(t, s.Client.Create(ctx, role))
	must(t, s.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: name}},
	}))
	path, err := s.ServiceAccountKubeconfig(ctx, "default", name)
	must(t, err)
	kubeconfig, err = os.ReadFile(path)
	must(t, err)
	return kubeconfig, role, account
}

func TestRightsToOnlyTheRequiredSourcesGiveNoVerdictAndTheReportNamesTheRest(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone().WithPools().InUse(2, 3))
	scene.Agent("--refresh-interval=1s")
	kubeconfig, role, _ := spoke.limitedUser(t, scene.Namespace, mayRead("", "nodes", "namespaces"), mayRead("operator.openshift.io", "etcds"),
		mayRead("config.openshift.io", "clusterversions", "infrastructures"),
		rbacv1.PolicyRule{APIGroups: []string{"config.openshift.io"}, Resources: []string{"clusteroperators"}, Verbs: []string{"list"}})
	cluster := scene.Add("c", kubeconfig)
	unknown := testbed.ThreeZoneLabels().With(labels{"upgrade-ready": "unknown", "patch-ready": "unknown", "replace-ready": "unknown"})
	cluster.ExpectExactly(unknown)
	cluster.Resync()
	problems := map[readiness.SourceName]string{}
	for _, unchecked := range cluster.Report().Readiness.Unchecked {
		problems[unchecked.Source] = unchecked.Problem
	}
	for source, right := range map[readiness.SourceName]string{
		source.ClusterOperators.Name: "watch clusteroperators", source.Pools.Name: "watch machineconfigpools", source.Gates.Name: "admin-acks",
		source.Budgets.Name: "list poddisruptionbudgets", source.APIs.Name: "list apirequestcounts", source.Alerts.Name: "get routes",
		source.VersionLease.Name: "get leases", source.Webhooks.Name: "get kubeapiservers", source.Voters.Name: "etcd-endpoints",
	} {
		if !strings.Contains(problems[source], right) {
			t.Errorf("%s: %q does not name the right %q", source, problems[source], right)
		}
	}

	// What can be read still closes a verdict.
	spoke.set(t, fixture.ThreeZone().WithOperator("dns", "Degraded", "True", "Broken"))
	cluster.ExpectExactly(unknown.With(testbed.HeldBackBy(checks.OperatorUnhealthy)))

	// A patch update needs neither the gates nor the calls to removed APIs.
	spoke.set(t, fixture.ThreeZone())
	role.Rules = append(role.Rules, mayRead("config.openshift.io", "clusteroperators"), mayRead("policy", "poddisruptionbudgets"),
		mayRead("machineconfiguration.openshift.io", "machineconfigpools"), mayRead("coordination.k8s.io", "leases"), mayRead("route.openshift.io", "routes"), mayRead("operator.openshift.io", "kubeapiservers"))
	role.Rules = append(role.Rules, source.Voters.Rights...)
	must(t, spoke.Client.Update(t.Context(), role))
	cluster.ExpectExactly(testbed.ThreeZoneLabels().With(labels{"upgrade-ready": "unknown"}))
}
