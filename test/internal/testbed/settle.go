package testbed

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// SettledWrites is Writes, once the scene's agents have done the work that is before them.
func (c *Cluster) SettledWrites() int {
	c.t.Helper()
	c.scene().CatchUp()
	return c.Writes()
}

// ExpectQuiet runs action, if any, and fails if the agent writes from then to the end of the period.
// The period starts only when the agents have caught up with the action, so a slow machine makes
// the test longer and not weaker. It need only outlast the agent's own timers.
func (c *Cluster) ExpectQuiet(period time.Duration, action func()) {
	c.t.Helper()
	before := c.SettledWrites()
	if action != nil {
		action()
		c.scene().CatchUp()
	}
	time.Sleep(period)
	if extra := c.SettledWrites() - before; extra > 0 {
		c.t.Fatalf("%s: %d writes, want none; the report is now %.1500s", c.Key, extra, c.Get().Annotations[wellknown.AnnotationReport])
	}
}

func (c *Cluster) scene() *Scene { return &Scene{Hub: c.hub, Namespace: c.Key.Namespace, t: c.t} }

// CatchUp returns once the scene's agents have seen every earlier change to its ClusterDeployments,
// and are idle.
//
// The proof of the first is a marker: a fake cluster that exists until it has been labelled. A watch
// delivers in order, so the agent has by then seen all that came before. The marker costs one write,
// which the agent's own metrics count. Agents that might never label it are only waited on until
// they are idle. There is no such proof for a change that is still on its way from a spoke, so wait
// for a sign of that change where it has one.
func (s *Scene) CatchUp() {
	s.t.Helper()
	if slices.ContainsFunc(s.agents.runningIn(s.Namespace), (*Agent).labelsEveryCluster) {
		marker := s.Add(fmt.Sprintf("marker-%d", tokens.Add(1)), nil, func(cd *hivev1.ClusterDeployment) {
			cd.Annotations[wellknown.HiveFakeCluster] = "true"
		})
		Must(s.t, s.Client.Delete(s.t.Context(), marker.Expect(Labels{"state": "fake"})))
	}
	s.AwaitIdle()
}

// AwaitIdle returns once the scene's agents have no reconcile or write under way or in line.
func (s *Scene) AwaitIdle() {
	s.t.Helper()
	wait.Eventually(s.t, func() error {
		for _, agent := range s.agents.runningIn(s.Namespace) {
			if err := agent.checkIdle(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (a *Agent) checkIdle() error {
	metrics, err := a.Metrics()
	if err != nil || metrics.standsBy() {
		return err
	}
	// This series appears when the workers start. Without it, an empty queue would prove nothing.
	if _, started := metrics.sum("controller_runtime_active_workers"); !started {
		return fmt.Errorf("agent %d has not started its workers", a.PID())
	}
	for _, name := range []string{"workqueue_depth", "controller_runtime_active_workers", "spokewatch_writes_waiting"} {
		if total, _ := metrics.sum(name); total > 0 {
			return fmt.Errorf("agent %d is busy: %s is %v", a.PID(), name, total)
		}
	}
	return nil
}

// labelsEveryCluster is false for a standby, a dry run, an agent with a narrower scope than its
// scene, and one whose way to the hub the test may have broken.
func (a *Agent) labelsEveryCluster() bool {
	for _, flag := range a.sceneFlags {
		name, _, _ := strings.Cut(flag, "=")
		if slices.Contains([]string{"--dry-run", "--selector", "-l", "--shard", "--namespace", "-n", "--kubeconfig"}, name) {
			return false
		}
	}
	metrics, err := a.Metrics()
	return err == nil && !metrics.standsBy()
}

func (m Metrics) standsBy() bool {
	leases, elects := m.sum("leader_election_master_status")
	return elects && leases == 0
}

// sum adds up all the series of one metric.
func (m Metrics) sum(name string) (total float64, found bool) {
	for series, value := range m {
		if series == name || strings.HasPrefix(series, name+"{") {
			total, found = total+value, true
		}
	}
	return total, found
}

// sceneAgents holds the agents that each scene has started, by the scene's namespace.
type sceneAgents struct {
	mu     sync.Mutex
	agents map[string][]*Agent
}

func (s *sceneAgents) add(namespace string, agent *Agent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agents == nil {
		s.agents = map[string][]*Agent{}
	}
	s.agents[namespace] = append(s.agents[namespace], agent)
}

func (s *sceneAgents) runningIn(namespace string) []*Agent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.agents[namespace]), (*Agent).HasExited)
}
