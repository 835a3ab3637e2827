// Package faults tests the real binary and a real hub API server against simulated spokes that
// fail, and against a hub that does.
package faults

import (
	"fmt"
	"os"
	"testing"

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

func TestMain(m *testing.M) { os.Exit(testbed.RunWithHub(m, &hub)) }

func newScene(t *testing.T) *testbed.Scene {
	t.Parallel()
	return hub.NewScene(t)
}

// pinnedAndBlocked has a fact in every family, so that a test notices the loss of any.
func pinnedAndBlocked() *fixture.Spoke {
	return fixture.SingleZone(fixture.ZoneA).Blocked("AdminAckRequired", "Ack first.")
}

func facts(state string) labels {
	return testbed.SingleZoneLabels(fixture.ZoneA).With(testbed.BlockedLabels("AdminAckRequired")).With(labels{"state": state})
}

// addCurrent returns once a new pinnedAndBlocked cluster has its labels.
func addCurrent(scene *testbed.Scene, name string, options ...simulator.Option) (*testbed.Cluster, *simulator.Spoke) {
	spoke := scene.Simulate(pinnedAndBlocked(), options...)
	cluster := scene.Add(name, spoke.Kubeconfig())
	cluster.ExpectExactly(facts("current"))
	return cluster, spoke
}

func expectOpen(t *testing.T, spoke *simulator.Spoke, want int) {
	t.Helper()
	wait.Eventually(t, func() error {
		if open := spoke.Stats().Open; open != want {
			return fmt.Errorf("%d connections are open, want %d", open, want)
		}
		return nil
	})
}
