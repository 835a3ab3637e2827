// Package chaos mixes spoke faults, hub faults, spoke changes and agent kills in a seeded order.
// Throughout, no fact may vanish, no pin may move, and no gate may stay wrongly open for longer than
// the documented limits. At the end, every label must be right.
package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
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
	// restore is set from the hub's backup until it is restored.
	restore func() error
	// timers holds each identity's *gateTimer, those of deleted clusters included.
	timers sync.Map
}

func TestChaos(t *testing.T) {
	wait.Slow(t, "makes load")
	t.Parallel()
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
	go func() { checked <- checkEveryVersion(ctx, t, w.scene, w.timerOf) }()
	defer func() {
		stopChecking()
		versions := wait.Receive(t, checked, "the checks to stop")
		t.Logf("%d versions of ClusterDeployments were checked", versions)
		if versions < clusterCount {
			t.Error("the invariants were not checked on every cluster")
		}
		w.judgeGates()
	}()

	for i := range clusterCount {
		w.models = append(w.models, w.newCluster(fmt.Sprintf("c%d", i)))
	}
	w.scene.Add("undecodable", nil).MakeUndecodable()
	w.reviveAgents()
	for _, m := range w.models {
		m.cluster.Expect(testbed.Labels{"state": "current"})
	}
	// Counting steps rather than time makes a seed give the same events on any machine.
	steps := int(*duration / stepInterval)
	ticker := time.NewTicker(stepInterval)
	defer ticker.Stop()
	for step := range steps {
		w.reviveAgents()
		w.disturbCluster(w.random.IntN(clusterCount))
		w.disturbHub(step, steps)
		<-ticker.C
	}
	w.settle()
}

func (w *world) newCluster(name string) *model {
	w.identities++
	m := &model{name: name, identity: w.identities, mayRelease: w.identities%2 == 0, timer: newGateTimer()}
	w.timers.Store(fmt.Sprint(m.identity), m.timer)
	m.register(w.scene)
	return m
}

func (w *world) timerOf(identity string) *gateTimer {
	timer, _ := w.timers.Load(identity)
	return timer.(*gateTimer)
}

func (w *world) judgeGates() {
	var longest time.Duration
	for identity := 1; identity <= w.identities; identity++ {
		lasted, _, err := w.timerOf(fmt.Sprint(identity)).result()
		if longest = max(longest, lasted); err != nil {
			w.t.Errorf("cluster %d: %v", identity, err)
		}
	}
	w.t.Logf("a gate was wrongly open for at most %s", longest.Round(time.Second))
	if longest == 0 {
		w.t.Error("no gate was ever timed")
	}
}

// reviveAgents does the kubelet's job: an agent that was killed, or lost its Lease, starts again.
func (w *world) reviveAgents() {
	for i, agent := range w.agents {
		if agent != nil && !agent.HasExited() {
			continue
		}
		w.gateway.Intercept(nil)
		w.agents[i] = w.scene.Agent("--kubeconfig", w.gateway.Kubeconfig, "--refresh-interval=5s", "--unreachable-after=1s", "--cluster-write-interval=300ms",
			"--leader-elect", "--leader-election-namespace", testbed.AgentNamespace, "--leader-election-lease-duration=4s")
	}
}

func (w *world) settle() {
	w.gateway.Intercept(nil)
	w.thawAgents()
	for index := range w.models {
		w.heal(index)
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
			if token := cd.Annotations[wellknown.AnnotationResync]; token != "" && token != cd.Annotations[wellknown.AnnotationResynced] {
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
