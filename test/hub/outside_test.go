package hub

import (
	"errors"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestWaitingForMachinesIsDialled(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	cluster, spoke := addOpen(scene, "c")
	cluster.ExpectQuiet(time.Second, func() { cluster.SetPower(hivev1.ClusterPowerStateWaitingForMachines) })
	spoke.Set(healthy().Running("4.18.10"))
	cluster.Expect(labels{"state": "current", "version": "4.18.10"})

	must(t, spoke.SetNetwork(simulator.Refuse))
	cluster.Expect(labels{"state": "hibernating", "version": "4.18.10"})
	if message := cluster.Report().Message; strings.Contains(message, "spec.powerState") {
		t.Errorf("the advice is to set a field that is already set: %s", message)
	}
	must(t, spoke.Heal())
	cluster.Expect(labels{"state": "current"})
}

// expectResyncsToSucceed uses several clusters, since one cluster's resyncs are rationed.
func expectResyncsToSucceed(t *testing.T, scene *testbed.Scene, kubeconfig []byte) {
	clusters := addMany(scene, "c", 8, kubeconfig)
	expectAll(clusters, facts("current"))
	for _, token := range []string{"first", "second"} {
		for _, cluster := range clusters {
			cluster.Annotate(wellknown.AnnotationResync, token)
		}
		for _, cluster := range clusters {
			cd := cluster.ExpectAnnotation(wellknown.AnnotationResynced, token)
			if err := testbed.LabelsOf(cd.Labels).Check(facts("current")); err != nil {
				t.Errorf("%s: %v\n%.400s", cd.Name, err, cd.Annotations[wellknown.AnnotationReport])
			}
		}
	}
}

func TestAGoAwayDuringAResyncIsNoFailure(t *testing.T) {
	t.Parallel()
	t.Run("from a real API server", func(t *testing.T) {
		scene := newScene(t)
		spoke, err := controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.OpenShiftCRDs}, Flags: map[string]string{"goaway-chance": "0.02"}})
		must(t, err)
		t.Cleanup(func() { must(t, spoke.Stop()) })
		must(t, healthy().Apply(t.Context(), spoke.Client))
		scene.Agent()
		expectResyncsToSucceed(t, scene, spoke.AdminKubeconfig())
	})
	t.Run("at each source", func(t *testing.T) {
		scene := newScene(t)
		scene.Agent()
		for _, resource := range []simulator.Resource{simulator.All, simulator.ClusterVersions, simulator.Nodes, simulator.Etcds, simulator.ClusterOperators} {
			cluster, spoke := addOpen(scene, "at-"+path.Base("all"+string(resource)))
			spoke.SetFaultKeepingWatches(resource, simulator.Times(2, simulator.GoAway))
			must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(facts("current")))
		}
	})
}

func TestAForeignAnnotationDuringABlipKeepsTheGrace(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--unreachable-after=10m")
	cluster, spoke := addOpen(scene, "c")
	cluster.ExpectQuiet(time.Second, func() {
		must(t, spoke.SetNetwork(simulator.Reset))
		cluster.Annotate("example.com/owner", "someone")
		scene.CatchUp()
		dials := spoke.Stats().Dials
		wait.Eventually(t, func() error {
			if spoke.Stats().Dials == dials {
				return errors.New("no dial has failed since the annotation")
			}
			return nil
		})
		must(t, spoke.Heal())
	})
}

func TestAdviceOnCredentialsIsAdviceThatHiveAllows(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	revoked := scene.Simulate(healthy())
	revoked.SetFault(simulator.All, simulator.Status(http.StatusUnauthorized))

	// Hive rebuilds key kubeconfig from raw-kubeconfig, which would undo a repair of the first alone.
	scene.Add("revoked", revoked.Kubeconfig()).ExpectReport(report.Unauthorized, "Unauthorized", "raw-kubeconfig")
	scene.Add("empty", []byte{}).ExpectReport(report.Misconfigured, "KubeconfigMissing", "raw-kubeconfig")
	if got := scene.Add("missing", nil).ExpectReport(report.Misconfigured, "SecretMissing", ""); strings.Contains(got.Message, "correct adminKubeconfigSecretRef") {
		t.Errorf("the advice is to change a field that Hive holds immutable: %s", got.Message)
	}
}

func TestAForbiddenAgentClusterInstallWatchLeavesTheAgentReady(t *testing.T) {
	scene := newScene(t)
	crd := program.InRepo("test", "integration", "testdata", "agentclusterinstall-crd.yaml")
	for _, args := range [][]string{{"apply", "-f", crd}, {"wait", "--for=condition=Established", "--timeout=60s", "-f", crd}} {
		_, err := hub.Kubectl(t.Context(), args...)
		must(t, err)
	}
	var watchRefused atomic.Bool
	gateway := startGateway(t)
	gateway.Intercept(answerWith(http.StatusForbidden, func(r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/agentclusterinstalls") {
			watchRefused.Store(true)
		}
		return strings.Contains(r.URL.Path, "/agentclusterinstalls")
	}))
	agent := scene.Agent("--kubeconfig", gateway.Kubeconfig)
	scene.Add("assisted", nil, func(cd *hivev1.ClusterDeployment) {
		cd.Spec.Installed = false
		cd.Spec.ClusterInstallRef = &hivev1.ClusterInstallLocalReference{Group: "extensions.hive.openshift.io", Version: "v1beta1", Kind: "AgentClusterInstall", Name: "install"}
	}).ExpectReport(report.Installing, "NotInstalled", "forbidden")
	wait.Eventually(t, func() error {
		if !watchRefused.Load() {
			return errors.New("the agent has not tried to watch")
		}
		return nil
	})

	_, err := testbed.Fetch("http://" + agent.HealthAddress + "/readyz")
	must(t, err)
	addOpen(scene, "installed")
}
