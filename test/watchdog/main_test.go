// Package watchdog_test runs the real watchdog, under the shipped RBAC and policy, beside real agents.
// Its exact timing is tested in its own package.
package watchdog_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type labels = testbed.Labels

var (
	hub *testbed.Hub
	// A hub has one watchdog, so the tests share it.
	watchdog *testbed.Agent
	must     = testbed.Must

	current = labels{"state": "current"}
	stale   = labels{"state": "stale"}
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if hub, err = testbed.StartHub(context.Background(), controlplane.OCMCRDs); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, hub.Stop()) }()
	if watchdog, err = hub.StartWatchdog(context.Background(), "--stale-after=12s"); err != nil {
		return err
	}
	code := m.Run()
	if err := watchdog.Stop(); err != nil || code != 0 {
		return errors.Join(err, fmt.Errorf("the watchdog's log:\n%s", watchdog.Output()))
	}
	return nil
}

// electing gives an agent a Lease that is short, and yet safe to renew on a busy machine.
func electing(flags ...string) []string {
	return append(flags, "--leader-elect", "--leader-election-namespace", testbed.AgentNamespace, "--leader-election-lease-duration=15s")
}

func leftCurrent(cd *hivev1.ClusterDeployment) { cd.Labels[wellknown.LabelState] = "current" }

// awaitAFullPeriod returns once the watchdog has marked a cluster that nobody has covered from now on.
func awaitAFullPeriod(t *testing.T) {
	t.Helper()
	hub.NewScene(t).Add("uncovered", nil, leftCurrent).Expect(stale)
}

// expectUntouched relies on the watchdog's log, which has a line for each write that it tries.
func expectUntouched(t *testing.T, scene *testbed.Scene) {
	t.Helper()
	if strings.Contains(watchdog.Output(), `"cluster":"`+scene.Namespace+"/") {
		t.Fatalf("the watchdog wrote in %s", scene.Namespace)
	}
}

func addManagedCluster(t *testing.T, name string, with map[string]string) (expect func(labels)) {
	t.Helper()
	must(t, hub.Client.Create(t.Context(), &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: with}}))
	return func(want labels) {
		t.Helper()
		wait.Eventually(t, func() error {
			var managed clusterv1.ManagedCluster
			must(t, hub.Client.Get(t.Context(), client.ObjectKey{Name: name}, &managed))
			return testbed.LabelsOf(managed.Labels).Check(want)
		})
	}
}
