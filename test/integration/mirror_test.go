package integration

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestLabelsAreMirroredToTheOneMatchingManagedCluster(t *testing.T) {
	scene, spoke := setUp(t, fixture.SingleZone(zoneA))
	ctx, name, victimName := t.Context(), scene.Namespace, scene.Namespace+"-victim"
	create := func(name string) *clusterv1.ManagedCluster {
		managed := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"vendor": "OpenShift"}}}
		must(t, hub.Client.Create(ctx, managed))
		return managed
	}
	victim := create(victimName)
	agent := scene.Agent("--mirror-managed-clusters")
	cluster := scene.Add(name, spoke.AdminKubeconfig())
	scene.Add(victimName, spoke.AdminKubeconfig()).Expect(labels{"state": "current"})
	cluster.Expect(labels{"state": "current"})

	managed := create(name)
	mirrors := func(want labels) func() error {
		return func() error {
			managed = &clusterv1.ManagedCluster{}
			must(t, hub.Client.Get(ctx, client.ObjectKey{Name: name}, managed))
			if diff := cmp.Diff(want, testbed.LabelsOf(managed.Labels)); diff != "" || managed.Labels["vendor"] != "OpenShift" {
				return fmt.Errorf("ManagedCluster has %v (-want +got):\n%s", managed.Labels, diff)
			}
			return nil
		}
	}
	wait.Eventually(t, mirrors(testbed.SingleZoneLabels(zoneA)))

	spoke.set(t, fixture.SingleZone(zoneA).Blocked("Mirrored", "text"))
	blocked := testbed.SingleZoneLabels(zoneA).With(testbed.BlockedLabels("Mirrored"))
	wait.Eventually(t, mirrors(blocked))

	managed.Labels[wellknown.LabelUpgradeable], managed.Labels[wellknown.Prefix+"invented"] = "true", "x"
	delete(managed.Labels, wellknown.LabelPinnedZone)
	must(t, hub.Client.Update(ctx, managed))
	wait.Eventually(t, mirrors(blocked))

	// Neither a tenant's edit nor a restart reaches the ManagedCluster.
	version := managed.ResourceVersion
	cluster.Edit(func(cd *hivev1.ClusterDeployment) { delete(cd.Labels, wellknown.LabelVersion) })
	cluster.ExpectExactly(blocked)
	must(t, agent.Stop())
	scene.ExpectMetric(scene.Agent("--mirror-managed-clusters"), "spokewatch_connections", 2)
	scene.CatchUp()
	wait.Consistently(t, time.Second, mirrors(blocked))
	scene.AwaitIdle()
	must(t, mirrors(blocked)())
	if managed.ResourceVersion != version {
		t.Error("the ManagedCluster was written with nothing to change")
	}

	// A ClusterDeployment that is restored without its labels, and cannot be read, drops no fact.
	must(t, hub.Client.Delete(ctx, cluster.Get()))
	scene.Add(name, nil, func(cd *hivev1.ClusterDeployment) { cd.Spec.ClusterMetadata = nil })
	wait.Eventually(t, mirrors(blocked.With(labels{"state": "misconfigured"})))

	untouched := &clusterv1.ManagedCluster{}
	must(t, hub.Client.Get(ctx, client.ObjectKeyFromObject(victim), untouched))
	if untouched.ResourceVersion != victim.ResourceVersion {
		t.Errorf("a ClusterDeployment in another namespace labelled it: %v", untouched.Labels)
	}
}
