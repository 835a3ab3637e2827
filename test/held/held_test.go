// Package held holds each of several faults on a cluster until its gates close, with real servers and the
// default timers, and fails past the promised bounds.
package held

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const (
	// The watchdog's default would fit no round into a run. It looks at the Leases only now and then.
	staleAfter     = time.Minute
	uncoveredLimit = staleAfter + 10*time.Second
	// Each fault begins at a random point of the agent's timers.
	longestLull = 40 * time.Second
)

var (
	seed = flag.Uint64("held.seed", 1, "seed of the moments at which the faults begin")
	must = testbed.Must
	hub  *testbed.Hub
)

// victim is a cluster with an agent to itself, on the default flags.
type victim struct {
	*model
	t       *testing.T
	scene   *testbed.Scene
	gateway *testbed.Gateway
	agent   *testbed.Agent
}

// heldFault lasts until the gates are closed. One that leaves the spoke readable hides a change to it.
type heldFault struct {
	name     string
	limit    time.Duration
	readable bool
	begin    func(v *victim)
}

func network(fault simulator.NetworkFault) func(*victim) {
	return func(v *victim) { must(v.t, v.spoke.SetNetwork(fault)) }
}

var heldFaults = []heldFault{
	{"connections are refused", unreadLimit, false, network(simulator.Refuse)},
	{"connections go unanswered", unreadLimit, false, network(simulator.Silent)},
	{"etcd is dead", unreadLimit, false, func(v *victim) { v.spoke.KillEtcd() }},
	{"the connection is half open and etcd is dead", unreadLimit, false, func(v *victim) {
		v.spoke.FreezeConnections()
		v.spoke.KillEtcd()
	}},
	{"the link is slow and keeps dropping", unreadLimit, false, func(v *victim) {
		v.spoke.SlowLink(16_000, 8*time.Second)
		v.spoke.Set(v.objects().RealSized(120))
	}},
	{"credentials are revoked", unreadLimit, false, func(v *victim) {
		v.spoke.SetFaultKeepingWatches(simulator.All, simulator.Status(http.StatusUnauthorized))
	}},
	{"one source stalls", unreadLimit, false, func(v *victim) { v.spoke.SetFault(simulator.Etcds, simulator.Stall) }},
	{"machines are awaited and the API is dead", unreadLimit, false, func(v *victim) {
		v.cluster.SetPower(hivev1.ClusterPowerStateWaitingForMachines)
		network(simulator.Silent)(v)
	}},
	{"the hub withholds the Secret after a restart", unreadLimit, false, func(v *victim) {
		must(v.t, v.agent.Stop())
		v.gateway.Intercept(withholdSecrets)
		v.startAgent()
	}},
	{"the open watches are silent", silentWatchLimit, true, func(v *victim) { v.spoke.MuteOpenWatches(simulator.All) }},
	{"every watch of one source is silent", silentWatchLimit, true, func(v *victim) { v.spoke.MuteWatches(simulator.ClusterVersions) }},
	{"the cluster leaves the selector", uncoveredLimit, false, func(v *victim) {
		v.cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Labels["excluded"] = "yes" })
	}},
	{"the agent is stopped", uncoveredLimit, false, func(v *victim) { must(v.t, v.agent.Stop()) }},
}

func withholdSecrets(response http.ResponseWriter, request *http.Request) bool {
	withheld := strings.Contains(request.URL.Path, "/secrets/")
	if withheld {
		response.WriteHeader(http.StatusInternalServerError)
	}
	return withheld
}

// In TestHeldFaults, only the agent's own timers, or the watchdog, can close a gate.
func TestHeldFaults(t *testing.T) {
	wait.Slow(t, "waits for the default timers")
	t.Parallel()
	var err error
	hub, err = testbed.StartHub(context.Background())
	must(t, err)
	t.Cleanup(func() { must(t, hub.Stop()) })
	watchdog, err := hub.StartWatchdog(t.Context(), "--stale-after="+staleAfter.String())
	must(t, err)
	t.Cleanup(watchdog.Kill)

	// The subtests mostly sleep, so they all run at once whatever -parallel says.
	var running sync.WaitGroup
	for i, fault := range heldFaults {
		running.Go(func() {
			t.Run(fault.name, func(t *testing.T) { fault.hold(t, hub.NewScene(t), rand.New(rand.NewPCG(*seed, uint64(i)))) })
		})
	}
	running.Wait()
}

func (f heldFault) hold(t *testing.T, scene *testbed.Scene, random *rand.Rand) {
	v := &victim{model: &model{name: "c", identity: 18, layout: threeZones, timer: newGateTimer()}, t: t, scene: scene}
	var err error
	v.gateway, err = scene.StartGateway()
	must(t, err)
	t.Cleanup(v.gateway.Stop)
	v.register(scene)
	ctx, stop := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() { checkEveryVersion(ctx, t, scene, func(string) *gateTimer { return v.timer }) })

	v.reopen()
	time.Sleep(time.Duration(random.Int64N(int64(longestLull))))
	must(t, v.cluster.Labels().Check(v.wantLabels("")))
	if f.readable {
		f.begin(v)
		v.blocker, v.degraded = 1, true
		v.timer.setTruth(v.mustClose(), f.limit)
		v.spoke.Set(v.objects())
	} else {
		v.timer.setTruth(allGates, f.limit)
		f.begin(v)
	}
	must(t, wait.Until(2*f.limit, func() error {
		if _, stillWrong, _ := v.timer.result(); stillWrong {
			return errors.New("a gate is still open")
		}
		return nil
	}))
	longest, _, err := v.timer.result()
	if err != nil || longest == 0 {
		t.Fatalf("after %s: %v", longest, err)
	}
	t.Logf("a gate was wrongly open for at most %s of the %s allowed", longest.Round(time.Second), f.limit)
}

func (v *victim) startAgent() {
	v.agent = v.scene.DefaultAgent([]string{
		"--kubeconfig", v.gateway.Kubeconfig, "--selector=!excluded", "--leader-elect", "--leader-election-namespace", testbed.AgentNamespace,
	})
}

// reopen ends any fault, and returns once the timer has seen every gate open.
func (v *victim) reopen() {
	v.timer.setTruth(nil, 0)
	v.gateway.Intercept(nil)
	v.blocker, v.degraded = 0, false
	v.spoke.Set(v.objects())
	must(v.t, v.spoke.Heal())
	v.cluster.SetPower(hivev1.ClusterPowerStateRunning)
	v.cluster.Edit(func(cd *hivev1.ClusterDeployment) { delete(cd.Labels, "excluded") })
	if v.agent == nil || v.agent.HasExited() {
		v.startAgent()
	}
	v.cluster.Resync()
	wait.Eventually(v.t, func() (err error) {
		v.timer.update(func() { err = v.timer.labels.Check(v.wantLabels("")) })
		return err
	})
}
