package hub

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// expectNoLongerCurrent waits for longer than usual, since several requests may have to time out.
func expectNoLongerCurrent(t *testing.T, cluster *testbed.Cluster) {
	t.Helper()
	must(t, wait.Until(2*wait.Patience, func() error {
		if cluster.Labels()["state"] == "current" {
			return errors.New("the cluster is still current")
		}
		return nil
	}))
	got := cluster.Labels()
	must(t, got.Check(facts(got["state"])))
}

func TestALinkTooSlowForTheClusterVersionEndsCurrent(t *testing.T) {
	wait.Slow(t, "waits for reads to time out")
	scene := newScene(t)
	scene.Agent()
	cluster, spoke := addOpen(scene, "c")
	// Each connection lasts long enough for the small sources, and never for 170 KB.
	spoke.SlowLink(16_000, 5*time.Second)
	large := blocked()
	large.Version.Annotations = map[string]string{"padding": strings.Repeat("x", 170_000)}
	large.Operators = nil
	spoke.Set(large)
	expectNoLongerCurrent(t, cluster)

	must(t, spoke.Heal())
	cluster.Expect(closed)
}

func TestDeadEtcdBehindALiveAPIServerEndsCurrent(t *testing.T) {
	scene := newScene(t)
	scene.Agent("--refresh-interval=1s")
	cluster, spoke := addOpen(scene, "c")
	spoke.KillEtcd()
	expectNoLongerCurrent(t, cluster)

	must(t, spoke.Heal())
	must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(facts("current")))
}

func TestASecretThatTheHubWithholdsAfterARestart(t *testing.T) {
	scene := newScene(t)
	first := scene.Agent()
	alone, _ := addOpen(scene, "withheld-alone")
	asked, _ := addOpen(scene, "withheld-asked")
	other, otherSpoke := addOpen(scene, "other")
	must(t, first.Stop())

	gateway := startGateway(t)
	gateway.Intercept(answerWith(http.StatusInternalServerError, func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/secrets/withheld-") }))
	scene.Agent("--kubeconfig", gateway.Kubeconfig)
	must(t, testbed.LabelsOf(asked.Resync().Labels).Check(facts("stale")))
	otherSpoke.Set(blocked())
	other.Expect(closed)
	expectNoLongerCurrent(t, alone)
	if got := alone.Report(); got.State != report.Stale || !strings.Contains(got.Message, "withheld-alone-admin-kubeconfig") {
		t.Errorf("the state is %s, want stale with the Secret named: %s", got.State, got.Message)
	}

	gateway.Intercept(nil)
	alone.ExpectExactly(facts("current"))
	asked.ExpectExactly(facts("current"))
}
