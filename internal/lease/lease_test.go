package lease

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func mustScope(t *testing.T, namespace, selector, shard string) Scope {
	t.Helper()
	scope, err := ParseScope(namespace, selector, shard)
	if err != nil {
		t.Fatal(err)
	}
	return scope
}

func TestALeaseTellsWhichClustersItsAgentCovers(t *testing.T) {
	// Among five shards, this cluster belongs to shard 1.
	cluster, clusterLabels := types.NamespacedName{Namespace: "fleet", Name: "b"}, map[string]string{"env": "prod"}
	for _, test := range []struct {
		namespace, selector, shard string
		owns, covers               bool
	}{
		{"", "", "", true, true},
		{"fleet", "", "1/5", true, true},
		{"other", "", "", false, false},
		{"", "", "0/5", false, false},
		{"", "env in (prod,stage),!canary", "", true, true},
		{"fleet", "env!=prod", "1/5", true, false},
	} {
		scope := mustScope(t, test.namespace, test.selector, test.shard)
		object := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: scope.LeaseName()}}
		scope.Stamp(object, nil)
		if selector, _ := labels.Parse(wellknown.LeaseSelector); !selector.Matches(labels.Set(object.Labels)) {
			t.Errorf("%+v: %s does not find %v", test, wellknown.LeaseSelector, object.Labels)
		}
		got := Parse(object)
		if got.Scope.LeaseName() != object.Name || got.Scope.Owns(cluster) != test.owns || got.Scope.Covers(cluster, clusterLabels) != test.covers {
			t.Errorf("%+v: got %+v", test, got)
		}
		for _, annotations := range []map[string]string{nil, {wellknown.LeaseAnnotationSelector: "a in ("}} {
			object.Annotations = annotations
			if got := Parse(object); got.Scope.Covers(cluster, clusterLabels) != test.owns {
				t.Errorf("%+v with annotations %v: got %+v", test, annotations, got)
			}
		}
	}
}

func TestHeld(t *testing.T) {
	now := time.Now()
	spec := func(holder string, age time.Duration) coordinationv1.LeaseSpec {
		return coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(60)), RenewTime: &metav1.MicroTime{Time: now.Add(-age)}}
	}
	for name, spec := range map[string]coordinationv1.LeaseSpec{
		"held": spec("pod", 59*time.Second), "expired": spec("pod", time.Minute), "released": spec("", 0), "empty": {},
	} {
		if got := Parse(&coordinationv1.Lease{Spec: spec}).Held(now); got != (name == "held") {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestALeaseTellsWhetherItsAgentFollowsManagedClusters(t *testing.T) {
	plain, following := mustScope(t, "", "", ""), mustScope(t, "", "", "")
	following.ManagedClusters = true
	object := &coordinationv1.Lease{}
	for _, step := range []struct {
		name, holder string
		scope        Scope
		want         bool
	}{
		{"without the flag", "a", plain, false},
		{"with it", "b", following, true},
		{"released for a standby", "", following, true},
		{"taken by the standby", "d", following, true},
		{"without the flag again", "e", plain, false},
		{"released by that agent", "", plain, false},
	} {
		object.Spec.HolderIdentity = &step.holder
		step.scope.Stamp(object, nil)
		if got := Parse(object).Scope.CoversManagedCluster("imported", nil); got != step.want {
			t.Errorf("%s: got %t", step.name, got)
		}
	}
}

func TestWhichManagedClustersAScopeCovers(t *testing.T) {
	scope := mustScope(t, "imported", "env!=test", "")
	scope.ManagedClusters = true
	for text, want := range map[string]bool{
		"": true, "vendor=OpenShift": true, "vendor=openshift": true, "vendor=OpenShiftDedicated": true, "vendor=auto-detect": true,
		"vendor=EKS": false, "vendor=MicroShift": false, "vendor=OpenShift,env=test": false,
	} {
		set, err := labels.ConvertSelectorToLabelsMap(text)
		if got := scope.CoversManagedCluster("imported", set); err != nil || got != want {
			t.Errorf("%q: got %t, %v", text, got, err)
		}
	}
	if scope.CoversManagedCluster("other", nil) {
		t.Error("it covers a cluster outside its namespace")
	}
}
