package cli_test

import (
	"errors"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// No agent runs here. The test plays its part.
func TestManagedClustersAreListedLikeAnyCluster(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	n := scene.Namespace
	written := func(name string, verdict readiness.Verdict, token string) metav1.ObjectMeta {
		cd := &hivev1.ClusterDeployment{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{}}}
		answered(t, verdict, token)(cd)
		cd.Labels["fleet"] = n
		return cd.ObjectMeta
	}
	imported := &clusterv1.ManagedCluster{ObjectMeta: written(n+"-imported", readiness.Ready, "old")}
	must(t, hub.Client.Create(t.Context(), imported))
	scene.Add(n, nil, answered(t, readiness.NotReady, "old"), labelled("fleet", n))
	must(t, hub.Client.Create(t.Context(), &clusterv1.ManagedCluster{ObjectMeta: written(n, readiness.Ready, "old")}))
	addManagedCluster(t, n+"-unfollowed", map[string]string{"fleet": n, "vendor": "OpenShift"})
	addManagedCluster(t, n+"-other", map[string]string{"fleet": n, "vendor": "EKS"})

	run(t, "upgrades", "-A", "-l", "fleet="+n, "-o", "custom-columns=NAME:.name,KIND:.kind,READY:.ready", "--no-headers").exits(0).
		printsExactly(n+" ClusterDeployment false", imported.Name+" ManagedCluster true").
		says("not covered: 1 ManagedCluster with no ClusterDeployment (" + n + "-unfollowed)")
	run(t, "check", n+"-unfollowed", "-A").exits(1).saysOnly("--managed-clusters")

	finish := start(t, command(t, binary, hub.Kubeconfig, "check", imported.Name+"/"+imported.Name))
	wait.Eventually(t, func() error {
		must(t, hub.Client.Get(t.Context(), client.ObjectKeyFromObject(imported), imported))
		if imported.Annotations[wellknown.AnnotationResync] == "" {
			return errors.New("no request yet")
		}
		return nil
	})
	imported.Annotations[wellknown.AnnotationResynced] = imported.Annotations[wellknown.AnnotationResync]
	must(t, hub.Client.Update(t.Context(), imported))
	finish().exits(0).prints("yes: ")
}
