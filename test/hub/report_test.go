package hub

import (
	"fmt"
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func TestTheNextReadReplacesWhateverAReportHolds(t *testing.T) {
	scene := newScene(t)
	long := strings.Repeat("x", 16_200)
	kubeconfig := scene.Simulate(blocked()).Kubeconfig()
	clusters := map[string]*testbed.Cluster{}
	for name, fields := range map[string]string{
		"long-inherited-name": fmt.Sprintf(`"state":"current","inherited":[%q]`, long),
		"many-inherited":      `"state":"current","inherited":[` + strings.Repeat(`"zones",`, 2000) + `"etcd"]`,
		"long-state":          fmt.Sprintf(`"state":%q`, long),
		"long-message":        fmt.Sprintf(`"state":"current","reason":"AllSourcesRead","message":%q`, long),
		"empty-families":      `"state":"current","upgrade":{},"zones":{},"etcd":{},"readiness":{}`,
		"last-year-there-is":  `"state":"current","since":"9999-12-31T23:59:59-23:00"`,
		"deleting":            `"state":"deleting"`,
	} {
		clusters[name] = scene.Add(name, kubeconfig, func(cd *hivev1.ClusterDeployment) {
			cd.Labels[wellknown.LabelState], cd.Labels[wellknown.LabelUpgradeable] = "current", "true"
			cd.Annotations[wellknown.AnnotationReport] = `{"schema":1,` + fields + "}"
		})
	}
	scene.Agent()
	want := scene.Add("control", kubeconfig).Expect(closed)
	for name, cluster := range clusters {
		t.Run(name, func(t *testing.T) {
			got := cluster.In(t).ExpectExactly(testbed.LabelsOf(want.Labels)).Annotations[wellknown.AnnotationReport]
			if strings.Contains(got, "xxxx") || strings.Contains(got, "inherited") {
				t.Errorf("the report keeps what was made up: %.300s", got)
			}
		})
	}
}

func TestACopiedReportMakesNoClusterCurrent(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	original, _ := addOpen(scene, "original")
	copied := func(cd *hivev1.ClusterDeployment) {
		cd.Annotations[wellknown.AnnotationReport] = original.Get().Annotations[wellknown.AnnotationReport]
	}
	versions := record(t, scene)
	dead := scene.Simulate(healthy())
	must(t, dead.SetNetwork(simulator.Refuse))

	cluster := scene.Add("copy", dead.Kubeconfig(), copied)
	cluster.Expect(labels{"state": "unreachable"})
	cluster.Edit(copied)
	cluster.Resync()
	versions.expectNever(cluster, labels{"state": "current"})
}
