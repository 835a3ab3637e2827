package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/ingress"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func TestEveryCauseKeepsItsLabelOnAClusterTooLargeForItsReport(t *testing.T) {
	scene := newScene(t)
	router, err := ingress.StartRouter()
	must(t, err)
	t.Cleanup(router.Stop)
	stack, alerts := router.NewStack("c"), []ingress.Alert{ingress.Watchdog}
	for i := range 100 {
		alerts = append(alerts, ingress.Critical(fmt.Sprint(strings.Repeat("Long", 50), i)))
	}
	stack.Serve(ingress.Firing(alerts...))
	startAgent := func() *testbed.Agent {
		return scene.DefaultAgent([]string{"--cluster-write-interval=0", "--unreachable-after=2s", "--settle=0"}, router.Env()...)
	}
	agent := startAgent()
	spoke := scene.Simulate(stack.AddTo(fixture.Overwhelmed(2000, 300)))
	cluster := scene.Add("c", spoke.Kubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = "token" }))
	want := testbed.HeldBackBy(checks.Names()...).With(labels{"cause/NotUpgradeable": "", "update-state": "stalled", "state": "current"})
	if size := len(cluster.Expect(want).Annotations[wellknown.AnnotationReport]); size == 0 || size > report.MaxBytes {
		t.Errorf("the report has %d bytes", size)
	}
	cluster.Resync()
	cluster.ExpectQuiet(time.Second, func() {
		must(t, agent.Stop())
		agent = startAgent()
		scene.ExpectMetric(agent, "spokewatch_connections", 1)
	})
	must(t, agent.Stop())
	must(t, spoke.SetNetwork(simulator.Refuse))
	startAgent()
	cluster.Expect(want.With(labels{"state": "unreachable"}))
}

func TestAResyncWaitsForASlowOptionalSource(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	spoke := scene.Simulate(fixture.ThreeZone())
	cluster := scene.Add("c", spoke.Kubeconfig())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())

	release := make(chan struct{})
	spoke.SetFault(simulator.APIs, simulator.Until(release))
	spoke.Set(fixture.ThreeZone().WithAPI("old.v1beta1.example.com", "1.32", "alice"))
	// A connection's first snapshot waits for only three seconds.
	time.AfterFunc(5*time.Second, func() { close(release) })
	if got := testbed.LabelsOf(cluster.Resync().Labels); got["upgrade-ready"] == "true" {
		t.Errorf("the resync answered with the old verdict: %v", got)
	}
	cluster.Expect(labels{"upgrade-ready": "false", "cause/RemovedAPIs": "act"})
}

func TestTheAgentRefusesToAcceptWhatCannotBe(t *testing.T) {
	scene := newScene(t)
	_, err := scene.StartAgent([]string{"--namespace", scene.Namespace, "--accept=DrainBlocked", "--accept=Updating,Typo"})
	if err == nil || !strings.Contains(err.Error(), "Updating cannot be accepted") || !strings.Contains(err.Error(), "Typo") {
		t.Errorf("got %v", err)
	}
}
