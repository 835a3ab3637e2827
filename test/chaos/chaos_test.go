// Package chaos mixes spoke faults, hub faults, spoke changes and agent kills in a seeded order.
// Throughout, no fact may vanish and no pin may move; at the end, every label must be right.
package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const (
	clusterCount = 20
	stepInterval = 50 * time.Millisecond
	// A back-off may have grown to five minutes, and nothing is poked to cut it short.
	convergencePatience = 7 * time.Minute
)

var (
	seed     = flag.Uint64("chaos.seed", 1, "seed of the order of events")
	duration = flag.Duration("chaos.duration", 30*time.Second, "about how long the mischief lasts")

	hub  *testbed.Hub
	must = testbed.Must
)

func TestMain(m *testing.M) { os.Exit(testbed.RunWithHub(m, &hub)) }

type world struct {
	t      *testing.T
	scene  *testbed.Scene
	random *rand.Rand

	models     []*model
	identities int
	gateway    *testbed.Gateway
	// frozen holds the names of the clusters whose updates the hub refuses.
	frozen sync.Map
	agents [2]*testbed.Agent
}

func TestChaos(t *testing.T) {
	t.Logf("seed %d; repeat with: make chaos CHAOS_SEED=%[1]d CHAOS_DURATION=%s", *seed, *duration)
	w := &world{t: t, scene: hub.NewScene(t), random: rand.New(rand.NewPCG(*seed, 0))}
	var err error
	w.gateway, err = hub.StartGateway()
	must(t, err)
	t.Cleanup(w.gateway.Stop)
	stopWebhook, err := hub.RejectAgent(t.Context(), w.scene.Namespace, func(name string) bool {
		_, frozen := w.frozen.Load(name)
		return frozen
	})
	t.Cleanup(stopWebhook)
	must(t, err)

	ctx, stopChecking := context.WithCancel(t.Context())
	checked := make(chan int, 1)
	go func() { checked <- checkEveryVersion(ctx, t, w.scene) }()
	defer func() {
		stopChecking()
		versions := wait.Receive(t, checked, "the checks to stop")
		t.Logf("%d versions of ClusterDeployments were checked", versions)
		if versions < clusterCount {
			t.Error("the invariants were not checked on every cluster")
		}
	}()

	for i := range clusterCount {
		w.models = append(w.models, w.newCluster(fmt.Sprintf("c%d", i)))
	}
	w.reviveAgents()
	for _, m := range w.models {
		m.cluster.Expect(testbed.Labels{"state": "current"})
	}
	// Counting steps rather than time makes a seed give the same events on any machine.
	steps := int(*duration / stepInterval)
	for step := range steps {
		w.reviveAgents()
		w.disturbCluster(w.random.IntN(clusterCount))
		w.disturbHub(step, steps)
		time.Sleep(stepInterval)
	}
	w.settle()
}

func (w *world) newCluster(name string) *model {
	w.identities++
	m := &model{name: name, identity: w.identities, mayRelease: w.identities%2 == 0}
	m.spoke = w.scene.Simulate(m.objects())
	m.cluster = w.scene.Add(name, nil, func(cd *hivev1.ClusterDeployment) { cd.Labels[identityLabel] = fmt.Sprint(m.identity) })
	m.cluster.SetKubeconfig(m.spoke.Kubeconfig())
	return m
}

// reviveAgents does the kubelet's job: an agent that was killed, or lost its Lease, starts again.
func (w *world) reviveAgents() {
	for i, agent := range w.agents {
		if agent != nil {
			select {
			case <-agent.Exited():
			default:
				continue
			}
		}
		w.gateway.Intercept(nil)
		w.agents[i] = w.scene.Agent("--kubeconfig", w.gateway.Kubeconfig, "--refresh-interval=5s", "--unreachable-after=1s", "--cluster-write-interval=300ms",
			"--leader-elect", "--leader-election-namespace", testbed.AgentNamespace, "--leader-election-lease-duration=4s")
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *world) disturbCluster(index int) {
	m, t, random := w.models[index], w.t, w.random
	switch roll := random.IntN(100); {
	case roll < 35:
		m.mutate(random)
		m.spoke.Set(m.objects())
	case roll < 60:
		w.heal(m)
	case roll < 66:
		must(t, m.spoke.SetNetwork(pick(random, simulator.Refuse, simulator.Reset, simulator.Silent, simulator.NotTLS, simulator.ExpiredCert, simulator.UntrustedCert)))
	case roll < 78:
		resource := pick(random, simulator.All, simulator.All, simulator.ClusterVersions, simulator.Nodes, simulator.Etcds, simulator.Infrastructures, simulator.Namespaces, simulator.ClusterOperators)
		m.spoke.SetFault(resource, pick(random,
			simulator.Status(401), simulator.Status(403), simulator.Status(404), simulator.Status(410), simulator.Status(429), simulator.Status(500),
			simulator.Stall, simulator.StallMidBody, simulator.Redirect("https://"+m.spoke.Address), simulator.Body("{}"), simulator.Body("<html>"),
			simulator.Endless(200, `{"items":[`, "0,"), simulator.OnWatch(simulator.GoneEvent)))
	case roll < 81:
		pick(random, m.spoke.DropConnections, m.spoke.DropConnections, m.spoke.FreezeConnections)()
	case roll < 85:
		m.cluster.SetKubeconfig(pick(random, m.spoke.Kubeconfig(), m.spoke.Kubeconfig(), []byte("{not a kubeconfig")))
	case roll < 86:
		must(t, client.IgnoreNotFound(hub.Client.Delete(t.Context(), fixture.KubeconfigSecret(w.scene.Namespace, m.name, nil))))
	case roll < 89:
		m.cluster.SetPower(pick(random, hivev1.ClusterPowerStateHibernating, hivev1.ClusterPowerStateStartingMachines))
	case roll < 91:
		m.cluster.Annotate(pick(random, wellknown.HiveReconcilePause, wellknown.HiveFakeCluster), "true")
	case roll < 97:
		// Hive's own writes, a person's resync, and a report that someone has damaged.
		key := pick(random, wellknown.HiveMinorUpgradeUnavailable, wellknown.AnnotationResync, wellknown.AnnotationReport)
		m.cluster.Annotate(key, fmt.Sprint(random.Int()))
	case roll < 99:
		w.frozen.Store(m.name, true)
	default:
		must(t, hub.Client.Delete(t.Context(), m.cluster.Get()))
		// The Secret goes too, as it would through its owner reference.
		must(t, client.IgnoreNotFound(hub.Client.Delete(t.Context(), fixture.KubeconfigSecret(w.scene.Namespace, m.name, nil))))
		w.models[index] = w.newCluster(m.name)
	}
}

func (w *world) heal(m *model) {
	must(w.t, m.spoke.Heal())
	w.frozen.Delete(m.name)
	m.cluster.SetPower(hivev1.ClusterPowerStateRunning)
	m.cluster.Edit(func(cd *hivev1.ClusterDeployment) {
		delete(cd.Annotations, wellknown.HiveReconcilePause)
		delete(cd.Annotations, wellknown.HiveFakeCluster)
	})
	secret := fixture.KubeconfigSecret(w.scene.Namespace, m.name, nil)
	// A good Secret is left alone, since a new one would cut the back-off short.
	if err := hub.Client.Get(w.t.Context(), client.ObjectKeyFromObject(secret), secret); err != nil || secret.Data["kubeconfig"][0] == '{' {
		m.cluster.SetKubeconfig(m.spoke.Kubeconfig())
	}
}

func (w *world) disturbHub(step, steps int) {
	const stepsPerHubRestart, stepsPerKill = 1200, 150
	switch roll := w.random.IntN(200); {
	case step%stepsPerHubRestart == min(steps, stepsPerHubRestart)/2:
		must(w.t, hub.RestartAPIServer(func() {}))
		wait.Eventually(w.t, func() error { return hub.Client.List(w.t.Context(), &hivev1.ClusterDeploymentList{}) })
	case step%stepsPerKill == stepsPerKill/2:
		if agent := pick(w.random, w.agents[:]...); roll%3 == 0 {
			_ = agent.Stop() // It may be exiting with an error already, having lost its Lease.
		} else {
			agent.Kill()
		}
	case roll < 2:
		w.gateway.Intercept(func(response http.ResponseWriter, request *http.Request) bool {
			if request.Method == http.MethodPatch {
				testbed.TooManyRequests(response)
			}
			return request.Method == http.MethodPatch
		})
	case roll < 14:
		w.gateway.Intercept(nil)
	}
}

func (w *world) settle() {
	w.gateway.Intercept(nil)
	for _, m := range w.models {
		w.heal(m)
	}
	start := time.Now()
	must(w.t, wait.Until(convergencePatience, func() error {
		w.reviveAgents()
		time.Sleep(time.Second)
		var errs []error
		for _, m := range w.models {
			cd := m.cluster.Get()
			got := testbed.LabelsOf(cd.Labels)
			if diff := cmp.Diff(m.wantLabels(got["pinned-zone"]), got); diff != "" {
				errs = append(errs, fmt.Errorf("%s (-want +got):\n%s%s", m.name, diff, cd.Annotations[wellknown.AnnotationReport]))
			}
			if cd.Annotations[wellknown.AnnotationResync] != cd.Annotations[wellknown.AnnotationResynced] {
				errs = append(errs, fmt.Errorf("%s: a resync was lost", m.name))
			}
		}
		return errors.Join(errs...)
	}))
	w.t.Logf("every label was right %s after the last fault ended", time.Since(start).Round(time.Second))
	for _, agent := range w.agents {
		agent.Kill() // With so short a Lease, a clean exit is not certain on a busy machine.
	}
}
