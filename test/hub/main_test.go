// Package hub tests that no gate stays open on a cluster that nobody is reading. It runs the real
// binary against a real hub API server, with short graces. The default timers are tested beside the
// code, and measured by TestHeldFaults.
package hub

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type labels = testbed.Labels

var (
	hub  *testbed.Hub
	must = testbed.Must
)

func TestMain(m *testing.M) { os.Exit(testbed.RunWithHub(m, &hub, controlplane.OCMCRDs)) }

func newScene(t *testing.T) *testbed.Scene {
	t.Parallel()
	return hub.NewScene(t)
}

// healthy is a cluster with open gates and a pin.
func healthy() *fixture.Spoke { return fixture.SingleZone(fixture.ZoneA) }

func blocked() *fixture.Spoke { return healthy().Blocked("AdminAckRequired", "Ack first.") }

// facts are the labels of a healthy cluster in a state.
func facts(state string) labels {
	return testbed.SingleZoneLabels(fixture.ZoneA).With(labels{"state": state})
}

var closed = labels{"state": "current", "upgradeable": "false"}

// addOpen returns once a new healthy cluster has its labels.
func addOpen(scene *testbed.Scene, name string, changes ...func(*hivev1.ClusterDeployment)) (*testbed.Cluster, *simulator.Spoke) {
	spoke := scene.Simulate(healthy())
	cluster := scene.Add(name, spoke.Kubeconfig(), changes...)
	cluster.ExpectExactly(facts("current"))
	return cluster, spoke
}

// addMany puts several clusters on one spoke, so that one change reaches them all.
func addMany(scene *testbed.Scene, prefix string, count int, kubeconfig []byte) (clusters []*testbed.Cluster) {
	for i := range count {
		clusters = append(clusters, scene.Add(fmt.Sprintf("%s-%d", prefix, i), kubeconfig))
	}
	return clusters
}

func expectAll(clusters []*testbed.Cluster, want labels) {
	for _, cluster := range clusters {
		cluster.Expect(want)
	}
}

func startGateway(t *testing.T) *testbed.Gateway {
	gateway, err := hub.StartGateway()
	must(t, err)
	t.Cleanup(gateway.Stop)
	return gateway
}

// answerWith makes a gateway give a status code for the requests that match.
func answerWith(code int, matches func(*http.Request) bool) testbed.Interceptor {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !matches(r) {
			return false
		}
		w.WriteHeader(code)
		return true
	}
}

func expectDisconnected(t *testing.T, spoke *simulator.Spoke) {
	t.Helper()
	wait.Eventually(t, func() error {
		if open := spoke.Stats().Open; open > 0 {
			return fmt.Errorf("%d connections are still open", open)
		}
		return nil
	})
}
