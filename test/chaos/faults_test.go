package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *world) disturbCluster(index int) {
	m, random := w.models[index], w.random
	switch roll := random.IntN(100); {
	case roll < 33:
		m.mutate(random)
		m.spoke.Set(m.objects())
	case roll < 58:
		w.heal(index)
	case roll < 80:
		w.disturbSpoke(m)
	case roll < 84:
		m.cluster.SetKubeconfig(pick(random, m.spoke.Kubeconfig(), m.spoke.Kubeconfig(), []byte("{not a kubeconfig")))
	case roll < 85:
		w.deleteSecret(m)
	case roll < 88:
		m.cluster.SetPower(pick(random, hivev1.ClusterPowerStateHibernating, hivev1.ClusterPowerStateStartingMachines, hivev1.ClusterPowerStateWaitingForMachines))
	case roll < 90:
		m.cluster.Annotate(pick(random, wellknown.HiveReconcilePause, wellknown.HiveFakeCluster), "true")
	case roll < 94:
		m.cluster.Annotate(pick(random, wellknown.HiveMinorUpgradeUnavailable, wellknown.AnnotationResync, "example.com/note"), fmt.Sprint(random.Int()))
	case roll < 97:
		w.confuse(m)
	case roll < 99:
		w.frozen.Store(m.name, true)
	case w.restore != nil:
		// A restore would bring back a cluster that the models have forgotten.
	case m.terminating || random.IntN(2) == 0:
		w.recreate(index)
	default:
		m.cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Finalizers = []string{hivev1.FinalizerDeprovision} })
		must(w.t, hub.Client.Delete(w.t.Context(), m.cluster.Get()))
		m.terminating = true
	}
	w.models[index].tellTimer()
}

func (w *world) disturbSpoke(m *model) {
	random := w.random
	switch roll := random.IntN(22); {
	case roll < 5:
		must(w.t, m.spoke.SetNetwork(pick(random, simulator.Refuse, simulator.Reset, simulator.Silent, simulator.NotTLS, simulator.ExpiredCert, simulator.UntrustedCert)))
	case roll < 15:
		resource := pick(random, simulator.All, simulator.All, simulator.ClusterVersions, simulator.Nodes, simulator.Etcds, simulator.Infrastructures, simulator.Namespaces, simulator.ClusterOperators)
		m.spoke.SetFault(resource, pick(random,
			simulator.Status(401), simulator.Status(403), simulator.Status(404), simulator.Status(410), simulator.Status(429), simulator.Status(500),
			simulator.Stall, simulator.StallMidBody, simulator.Redirect("https://"+m.spoke.Address), simulator.Body("{}"), simulator.Body("<html>"),
			simulator.Endless(200, `{"items":[`, "0,"), simulator.OnWatch(simulator.GoneEvent)))
	case roll < 18:
		pick(random, m.spoke.DropConnections, m.spoke.DropConnections, m.spoke.FreezeConnections)()
	case roll < 19:
		m.spoke.KillEtcd()
	case roll < 20:
		m.spoke.SlowLink(2000, 4*time.Second)
	case roll < 21:
		m.spoke.SetFaultKeepingWatches(simulator.All, simulator.Sometimes(0.2, random.Uint64(), simulator.GoAway))
	default:
		m.spoke.MuteOpenWatches(pick(random, simulator.ClusterVersions, simulator.Etcds))
		m.muted = true
	}
}

// confuse misleads the agent about which cluster this is, or about what it knew. No cluster gets
// both, since only the report can tell an agent that has just started which cluster to expect.
func (w *world) confuse(m *model) {
	other, roll := pick(w.random, w.models...), w.random.IntN(3)
	switch {
	case m.identity%3 == 0:
		if m.cluster.Labels()["version"] != "" && m.cluster.Report().ClusterID != "" {
			m.cluster.SetKubeconfig(other.spoke.Kubeconfig())
		}
	case roll == 0:
		m.cluster.Annotate(wellknown.AnnotationReport, "{damaged")
	case roll == 1:
		m.cluster.Annotate(wellknown.AnnotationReport, fmt.Sprintf(`{"schema":1,"state":"current","inherited":["upgrade","zones","etcd",%q]}`, strings.Repeat("x", 16_200)))
	default:
		// As `kubectl replace` does.
		m.cluster.Edit(func(cd *hivev1.ClusterDeployment) {
			cd.Labels, cd.Annotations = map[string]string{identityLabel: cd.Labels[identityLabel]}, nil
		})
	}
}

func (w *world) deleteSecret(m *model) {
	must(w.t, client.IgnoreNotFound(hub.Client.Delete(w.t.Context(), fixture.KubeconfigSecret(w.scene.Namespace, m.name, nil))))
}

// recreate puts a new cluster under the name of an old one.
func (w *world) recreate(index int) {
	m := w.models[index]
	if m.terminating {
		m.cluster.Edit(func(cd *hivev1.ClusterDeployment) { cd.Finalizers = nil })
	} else {
		must(w.t, hub.Client.Delete(w.t.Context(), m.cluster.Get()))
	}
	m.timer.setTruth(nil, 0)
	// The Secret goes too, as it would through its owner reference.
	w.deleteSecret(m)
	w.models[index] = w.newCluster(m.name)
}

func (w *world) heal(index int) {
	m := w.models[index]
	must(w.t, m.spoke.Heal())
	m.muted = false
	w.frozen.Delete(m.name)
	if m.terminating && w.restore == nil {
		w.recreate(index)
		return
	}
	m.cluster.SetPower(hivev1.ClusterPowerStateRunning)
	m.cluster.Edit(func(cd *hivev1.ClusterDeployment) {
		delete(cd.Annotations, wellknown.HiveReconcilePause)
		delete(cd.Annotations, wellknown.HiveFakeCluster)
	})
	secret := fixture.KubeconfigSecret(w.scene.Namespace, m.name, nil)
	// A good Secret is left alone, since a new one would cut the back-off short.
	err := hub.Client.Get(w.t.Context(), client.ObjectKeyFromObject(secret), secret)
	if err != nil || !strings.Contains(string(secret.Data["kubeconfig"]), m.spoke.Address+"\n") {
		m.cluster.SetKubeconfig(m.spoke.Kubeconfig())
	}
}

func (w *world) disturbHub(step, steps int) {
	const stepsPerOutage, stepsAfterBackup, stepsPerKill, stepsFrozen = 1200, 100, 150, 120
	outageAt := min(steps, stepsPerOutage) / 2
	switch roll := w.random.IntN(200); {
	// Every other outage is a restore, starting with the first.
	case step%(2*stepsPerOutage) == outageAt-stepsAfterBackup && step+stepsAfterBackup < steps:
		var err error
		w.restore, err = hub.Backup()
		w.awaitHub(err)
	case step%stepsPerOutage == outageAt && w.restore != nil:
		w.awaitHub(w.restore())
		w.restore = nil
	case step%stepsPerOutage == outageAt:
		w.awaitHub(hub.RestartAPIServer(func() {}))
	case step%stepsPerKill == stepsPerKill/2:
		switch agent := pick(w.random, w.agents[:]...); roll % 4 {
		case 0:
			_ = agent.Stop() // It may be exiting with an error already, having lost its Lease.
		case 1:
			_ = agent.Freeze() // Likewise. It stays frozen for longer than its Lease lasts.
		default:
			agent.Kill()
		}
	case step%stepsPerKill == (stepsPerKill/2+stepsFrozen)%stepsPerKill:
		w.thawAgents()
	case roll < 2:
		w.gateway.Intercept(func(response http.ResponseWriter, request *http.Request) bool {
			if request.Method == http.MethodPatch {
				testbed.TooManyRequests(response)
			}
			return request.Method == http.MethodPatch
		})
	case roll < 3:
		w.gateway.Intercept(withholdSecrets)
	case roll < 15:
		w.gateway.Intercept(nil)
	}
}

func (w *world) awaitHub(err error) {
	must(w.t, err)
	wait.Eventually(w.t, func() error {
		return hub.Client.Get(w.t.Context(), w.models[0].cluster.Key, &hivev1.ClusterDeployment{})
	})
}

func (w *world) thawAgents() {
	for _, agent := range w.agents {
		_ = agent.Thaw() // Fails only for one that has exited.
	}
}
