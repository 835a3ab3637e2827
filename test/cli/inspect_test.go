package cli_test

import (
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type inspection struct {
	Labels map[string]string `json:"labels"`
	Report report.Report     `json:"report"`
}

// These share a second API server, which starts as a spoke and ends as a hub without Open Cluster Management.
func TestAgainstAnotherAPIServer(t *testing.T) {
	t.Parallel()
	server, err := controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.OpenShiftCRDs}})
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })

	t.Run("inspect agrees with the agent", func(t *testing.T) {
		must(t, fixture.SingleZone(fixture.ZoneA).Blocked("MissingAnnotation", "Annotate it.", "cloud-credential").Apply(t.Context(), server.Client))
		got := decode[inspection](runWith(t, server.Kubeconfig, "inspect", "-o", "json").exits(0).says(""))
		if diff := cmp.Diff([]string{"cloud-credential"}, got.Report.Upgrade.BlockingOperators); diff != "" {
			t.Errorf("operators (-want +got):\n%s", diff)
		}
		scene := hub.NewScene(t)
		scene.Agent()
		scene.Add("real", server.AdminKubeconfig()).ExpectExactly(testbed.LabelsOf(got.Labels))
		run(t, "inspect", "--kubeconfig", server.Kubeconfig).exits(0).prints("State: current", "spokewatch.io/pinned-zone=us-east-1a", "Next steps:")
	})
	t.Run("no Hive CRD", func(t *testing.T) {
		for _, args := range [][]string{{"status"}, {"blockers"}, {"zone", "a"}, {"resync", "-A"}, {"cleanup"}} {
			runWith(t, server.Kubeconfig, args...).exits(1).saysOnly("has no ClusterDeployment CRD, so it is not a Hive hub")
		}
	})
	t.Run("cleanup without the ManagedCluster CRD", func(t *testing.T) {
		_, err := server.Kubectl(t.Context(), "create", "-f", program.InRepo(".cache", "crds", string(controlplane.HiveCRDs)))
		must(t, err)
		must(t, server.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "one"}}))
		cd := fixture.ClusterDeployment("one", "one")
		cd.Labels[wellknown.LabelState] = "current"
		wait.Eventually(t, func() error { return server.Client.Create(t.Context(), cd) })
		runWith(t, server.Kubeconfig, "cleanup", "-A", "--dry-run").exits(0).prints("1 object would be cleaned")
		grant(t, server, "one", "tenant", "list,patch")
		runWith(t, server.Kubeconfig, "cleanup", "-n", "one", "--as", "tenant").exits(0).says("").prints("Cleaned 1 object.")
	})
}

func TestInspectInTrouble(t *testing.T) {
	t.Parallel()
	spoke := hub.NewScene(t).Simulate(fixture.ThreeZone())
	kubeconfig := writeFile(t, spoke.Kubeconfig())

	spoke.SetFault(simulator.Nodes, simulator.Status(http.StatusForbidden))
	runWith(t, kubeconfig, "inspect").exits(3).prints("State: partial", "spokewatch.io/version=4.18.9").says("only part of the cluster")
	spoke.SetFault(simulator.All, simulator.Status(http.StatusUnauthorized))
	runWith(t, kubeconfig, "inspect").exits(1).saysOnly("is unauthorized")
	spoke.SetFault(simulator.All, simulator.Stall)
	runWith(t, kubeconfig, "inspect", "--request-timeout=1s").exits(1).saysOnly("was not read within 1s")
	must(t, spoke.SetNetwork(simulator.Refuse))
	if got := decode[inspection](runWith(t, kubeconfig, "inspect", "-o", "json").exits(1).says("is unreachable")); got.Report.State != report.Unreachable {
		t.Errorf("the state is %q, want unreachable", got.Report.State)
	}
}
