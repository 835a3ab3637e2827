package faults

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestHubAPIServerRestart(t *testing.T) {
	wait.Slow(t, "waits for back-offs")
	t.Parallel()
	own, err := testbed.StartHub(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, own.Stop()) })
	scene := own.NewScene(t)
	scene.Agent("--leader-elect", "--leader-election-namespace", testbed.AgentNamespace, "--leader-election-lease-duration=3m")
	cluster, spoke := addCurrent(scene, "c")

	must(t, own.RestartAPIServer(func() {
		spoke.Set(pinnedAndBlocked().Blocked("WhileTheHubWasDown", "text"))
		time.Sleep(2 * time.Second)
	}))
	cluster.Expect(labels{"upgrade-blocker": "WhileTheHubWasDown", "state": "current"})
	if dials := spoke.Stats().Dials; dials != 1 {
		t.Errorf("%d dials, want the first connection kept", dials)
	}
	addCurrent(scene, "added-afterwards")
}

func TestARejectedClusterIsRetriedCalmlyAndHurtsNoOther(t *testing.T) {
	scene := newScene(t)
	var frozen atomic.Bool
	var reviews atomic.Int32
	stop, err := hub.RejectAgent(t.Context(), scene.Namespace, func(name string) bool {
		reviews.Add(1)
		return name == "frozen" && frozen.Load()
	})
	t.Cleanup(stop)
	must(t, err)
	agent := scene.Agent()
	cluster, spoke := addCurrent(scene, "frozen")
	wait.Eventually(t, func() error {
		if cluster.Resync(); reviews.Load() == 0 {
			return errors.New("the hub does not call the webhook")
		}
		return nil
	})

	frozen.Store(true)
	before, start := cluster.SettledWrites(), time.Now()
	for i := range 50 {
		spoke.Set(pinnedAndBlocked().Blocked("Rejected", fmt.Sprint(i)))
		time.Sleep(100 * time.Millisecond)
	}
	addCurrent(scene, "other")
	cluster.ExpectEvent("WriteRejected", "this cluster is frozen")
	scene.ExpectMetric(agent, "spokewatch_clusters_write_failing", 1)
	if attempts := cluster.Writes() - before; attempts > attemptsAllowed(start) {
		t.Errorf("%d attempts, want at most %d", attempts, attemptsAllowed(start))
	}

	frozen.Store(false)
	cluster.Resync()
	cluster.ExpectAnnotation(wellknown.HiveMinorUpgradeUnavailable, "49")
	scene.ExpectMetric(agent, "spokewatch_clusters_write_failing", 0)
}

func throughGateway(t *testing.T, scene *testbed.Scene) *testbed.Gateway {
	gateway, err := hub.StartGateway()
	must(t, err)
	t.Cleanup(gateway.Stop)
	scene.Agent("--kubeconfig", gateway.Kubeconfig)
	return gateway
}

func TestABusyOrFailingHubCostsNoFactAndNoConnection(t *testing.T) {
	scene := newScene(t)
	gateway := throughGateway(t, scene)
	cluster, spoke := addCurrent(scene, "c")

	for reason, answer := range map[string]func(http.ResponseWriter){
		"After429": testbed.TooManyRequests,
		"After500": func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) },
	} {
		var refused atomic.Int32
		gateway.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			refused.Add(1)
			answer(w)
			return true
		})
		// The agent must now fetch the Secret again, and cannot.
		_, err := hub.Kubectl(t.Context(), "label", "secret", "-n", scene.Namespace, "c-admin-kubeconfig", reason+"=yes")
		must(t, err)
		spoke.Set(pinnedAndBlocked().Blocked(reason, "text"))
		time.Sleep(4 * time.Second)
		gateway.Intercept(nil)
		cluster.ExpectExactly(facts("current").With(labels{"upgrade-blocker": reason}))
		if count := refused.Load(); count == 0 || count > 30 {
			t.Errorf("%s: %d requests were refused, want a few", reason, count)
		}
	}
	if dials := spoke.Stats().Dials; dials != 1 {
		t.Errorf("%d dials, want the first connection kept", dials)
	}
}

func TestSettlesBesideAWriterLikeHive(t *testing.T) {
	scene := newScene(t)
	scene.Agent()
	cluster, spoke := addCurrent(scene, "c")

	// Like Hive, this updates the whole object whenever the annotation is not what it last read.
	// Unlike Hive it never rests, so the agent also has to win races.
	var hiveMessage atomic.Pointer[string]
	hiveMessage.Store(new("Ack first."))
	ctx, stop := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	defer writer.Wait()
	defer stop()
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			cd := &hivev1.ClusterDeployment{}
			if hub.Client.Get(ctx, cluster.Key, cd) == nil {
				cd.Annotations[wellknown.HiveMinorUpgradeUnavailable], cd.Labels["hive.openshift.io/version"] = *hiveMessage.Load(), fmt.Sprint(i)
				_ = hub.Client.Update(ctx, cd) // A conflict is part of the game.
			}
			time.Sleep(20 * time.Millisecond)
		}
	})

	spoke.Set(pinnedAndBlocked().Blocked("MultipleReasons", "* a\n* b"))
	cluster.Expect(labels{"upgrade-blocker": "MultipleReasons"})
	cluster.ExpectAnnotation(wellknown.HiveMinorUpgradeUnavailable, "Ack first.")
	cluster.ExpectQuiet(2*time.Second, nil)
	cluster.ExpectQuiet(2*time.Second, func() { hiveMessage.Store(new("* b\n* a")) })

	spoke.Set(pinnedAndBlocked().Blocked("MultipleReasons", "* a\n* b").Running("4.18.10"))
	cluster.Expect(labels{"version": "4.18.10"})
}

func TestMirroringOnAHubWithoutTheCRDSaysSo(t *testing.T) {
	t.Parallel()
	// With or without the right to list them.
	for _, kubeconfig := range []string{hub.Kubeconfig, hub.AgentKubeconfig} {
		_, err := hub.StartAgent([]string{"--kubeconfig", kubeconfig, "--mirror-managed-clusters"})
		if err == nil || !strings.Contains(err.Error(), "needs the ManagedCluster CRD") {
			t.Errorf("got %v, want the missing CRD named", err)
		}
	}
}
