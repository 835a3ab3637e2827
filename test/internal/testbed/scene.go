package testbed

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// Scene is one test's share of a hub: a namespace, and agents that see only that namespace.
// Its methods fail the test rather than return errors.
type Scene struct {
	*Hub
	Namespace string
	t         *testing.T
}

var scenes atomic.Int32

// NewScene lets tests use one hub at the same time.
func (h *Hub) NewScene(t *testing.T) *Scene {
	return &Scene{Hub: h, Namespace: fmt.Sprintf("scene-%d", scenes.Add(1)), t: t}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var quickFlags = []string{"--cluster-write-interval=0", "--write-qps=500", "--unreachable-after=2s"}

// Agent starts an agent with its write limits lifted, a short grace for outages, and no wait for a cause to settle.
func (s *Scene) Agent(flags ...string) *Agent {
	s.t.Helper()
	return s.DefaultAgent(slices.Concat(quickFlags, []string{"--settle=0"}, flags))
}

// DefaultAgent starts an agent with the product's own defaults. At the end of the test it must
// stop cleanly, unless it has ended already, and must have logged no data race and no credential.
func (s *Scene) DefaultAgent(flags []string, env ...string) *Agent {
	s.t.Helper()
	agent, err := s.StartAgent(append([]string{"--namespace", s.Namespace, "--log-level=debug"}, flags...), env...)
	Must(s.t, err)
	agent.sceneFlags = flags
	s.agents.add(s.Namespace, agent)
	s.t.Cleanup(func() {
		if !agent.HasExited() {
			if err := agent.Stop(); err != nil {
				s.t.Errorf("the agent did not stop cleanly: %v", err)
			}
		}
		output := agent.Output()
		for _, bad := range []string{"DATA RACE", "panic", "PRIVATE KEY", Canary} {
			if strings.Contains(output, bad) {
				s.t.Errorf("the agent's log holds %q", bad)
			}
		}
		if s.t.Failed() {
			s.t.Logf("the end of the agent's log:\n%s", output[max(0, len(output)-6000):])
		}
	})
	return agent
}

// Canary stands for a credential. No log, report or Event may ever hold it.
const Canary = "s3cr3t-canary"

// Add registers a cluster. With a nil kubeconfig it has no Secret.
func (s *Scene) Add(name string, kubeconfig []byte, changes ...func(*hivev1.ClusterDeployment)) *Cluster {
	s.t.Helper()
	cd := fixture.ClusterDeployment(s.Namespace, name)
	for _, change := range changes {
		change(cd)
	}
	Must(s.t, s.Register(s.t.Context(), cd, kubeconfig))
	return &Cluster{hub: s.Hub, Key: client.ObjectKeyFromObject(cd), t: s.t}
}

// Metrics scrapes an agent.
func (s *Scene) Metrics(agent *Agent) Metrics {
	s.t.Helper()
	metrics, err := agent.Metrics()
	Must(s.t, err)
	return metrics
}

// ExpectMetric waits until a series has this value.
func (s *Scene) ExpectMetric(agent *Agent, series string, want float64) {
	s.t.Helper()
	wait.Eventually(s.t, func() error {
		if got, found := s.Metrics(agent)[series]; !found || got != want {
			return fmt.Errorf("%s is %v, want %v", series, got, want)
		}
		return nil
	})
}

// Simulate starts a simulated spoke for the length of the test.
func (s *Scene) Simulate(objects *fixture.Spoke, options ...simulator.Option) *simulator.Spoke {
	s.t.Helper()
	spoke, err := simulator.Start(simulator.Encode(objects), options...)
	Must(s.t, err)
	s.t.Cleanup(spoke.Stop)
	return spoke
}
