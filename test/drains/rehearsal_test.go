package drains

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestARehearsalPassesNoDrainThatHangs(t *testing.T) {
	cluster := startCluster(t)
	compareDrains(t, cluster, 3, 1)
	if p := deadlockedPool(t, cluster); p.compare(p.nodes[0]) != "deadlock, hung" {
		t.Error("two pods that only one node can take, under a budget that allows one disruption, gave no deadlock")
	}
}

func TestARehearsalPassesNoDrainThatHangsOnManyClusters(t *testing.T) {
	wait.Slow(t, "waits for kubectl drain to try again")
	if counts := compareDrains(t, startCluster(t), 60, 2); counts["passed, drained"] == 0 || counts["deadlock, hung"] == 0 {
		t.Error("the seeds must give both a clean drain and a deadlock")
	}
}

// tally counts real drains by what the rehearsal said, and then by what happened.
type tally struct {
	sync.Mutex
	counts map[string]int
}

func compareDrains(t *testing.T, cluster *scheduling.Cluster, clusters, drainsEach int) map[string]int {
	outcomes := &tally{counts: map[string]int{}}
	// These mostly wait, so more of them run at once than t.Parallel would allow.
	var running sync.WaitGroup
	slots := make(chan struct{}, 8)
	for seed := *firstSeed; seed < *firstSeed+clusters; seed++ {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
				p := generatePool(t, cluster, seed)
				for _, node := range p.nodes[:drainsEach] {
					outcome := p.compare(node)
					t.Log(node, outcome)
					outcomes.Lock()
					outcomes.counts[outcome]++
					outcomes.Unlock()
				}
			})
		})
	}
	running.Wait()
	t.Logf("%v", outcomes.counts)
	return outcomes.counts
}

// compare rehearses the drain of a node, and then carries it out.
func (p *pool) compare(node string) (outcome string) {
	p.settle()
	findings, alarm := rehearse(p.t, p.Kubeconfig, "--node", node)
	hung, output := p.drain(node)
	said := "passed"
	if alarm {
		said = findings[0].Finding
	}
	switch {
	case hung && !alarm:
		p.t.Errorf("the drain of %s hangs, and the rehearsal found only %+v\n%s", node, findings, output)
	case !hung && alarm:
		p.t.Logf("a false alarm: %+v", findings[0])
	}
	_, err := p.Kubectl(p.t.Context(), "uncordon", node)
	must(p.t, err)
	if hung {
		return said + ", hung"
	}
	return said + ", drained"
}

// drain runs kubectl drain until it ends, or until nothing moves and the API refuses every pod that is left.
func (p *pool) drain(node string) (hung bool, output string) {
	kubectl, err := program.Tool("kubectl")
	must(p.t, err)
	before := p.podsOn(node)
	process, err := program.Start(kubectl, []string{"drain", node, "--force", "--ignore-daemonsets", "--kubeconfig", p.Kubeconfig, "--cache-dir", p.Dir + "/cache"})
	must(p.t, err)
	defer process.Kill()
	must(p.t, wait.Until(3*wait.Patience, func() error {
		err := p.atRest()
		if process.HasExited() {
			return nil
		}
		left := slices.DeleteFunc(p.podsOn(node), func(pod corev1.Pod) bool {
			return !slices.ContainsFunc(before, func(old corev1.Pod) bool { return old.UID == pod.UID })
		})
		// A budget may allow nothing only because kubectl has just evicted a pod, so the pool must still be as it was.
		state := p.lastState
		if hung = err == nil && len(left) > 0 && !slices.ContainsFunc(left, func(pod corev1.Pod) bool { return !refused(p.t, p.Cluster, &pod) }) &&
			strings.Contains(process.Output(), "evicting pod") && p.atRest() == nil && p.lastState == state; hung {
			return nil
		}
		return errors.Join(fmt.Errorf("the drain neither ends nor hangs:\n%s", process.Output()), err)
	}))
	// kubectl gives up on a pod under two budgets, where the machine config operator would try for ever.
	return hung || !strings.Contains(process.Output(), node+" drained"), process.Output()
}

func (p *pool) podsOn(node string) []corev1.Pod {
	pods, err := p.Pods(p.t.Context(), p.name)
	must(p.t, err)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != node })
}

// settle is patient, since a StatefulSet starts its pods one by one and each step waits its turn on a busy machine.
func (p *pool) settle() { must(p.t, wait.Until(3*wait.Patience, p.atRest)) }

// atRest returns nil once the scheduler, the controllers and the kubelets have had nothing to do for a while.
func (p *pool) atRest() error {
	const look, quiet = 400 * time.Millisecond, 2 * time.Second
	time.Sleep(look)
	pods, err := p.Pods(p.t.Context(), p.name)
	must(p.t, err)
	var budgets policyv1.PodDisruptionBudgetList
	must(p.t, p.Client.List(p.t.Context(), &budgets, client.InNamespace(p.name)))
	state := ""
	for _, pod := range pods {
		state += pod.ResourceVersion + " "
		unschedulable := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
		if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending && !unschedulable {
			err = fmt.Errorf("pod %s is on its way", pod.Name)
		}
	}
	for _, b := range budgets.Items {
		state += b.ResourceVersion + " "
	}
	if state != p.lastState {
		p.lastState, p.changedAt = state, time.Now()
	}
	switch {
	case err != nil:
		return err
	case time.Since(p.changedAt) < quiet:
		return fmt.Errorf("pool %s has just changed", p.name)
	}
	return controllerHasCaughtUp(p.t, p.Cluster, p.name, budgets.Items)
}

// pool is one generated cluster: a namespace, and nodes that only its pods select.
type pool struct {
	*scheduling.Cluster
	t    *testing.T
	name string
	// nodes has the busiest first.
	nodes     []string
	lastState string
	changedAt time.Time
}
