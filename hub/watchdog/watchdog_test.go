package watchdog

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// slack allows for the second between two reads of the Leases, at either end of a period.
const slack = 3 * time.Second

func TestWhenADeadAgentsClustersGoStale(t *testing.T) {
	for name, test := range map[string]struct {
		staleAfter, lease time.Duration
		released          bool
		want              time.Duration
	}{
		"the defaults":                     {5 * time.Minute, 2 * time.Minute, false, 5 * time.Minute},
		"a released Lease":                 {5 * time.Minute, 2 * time.Minute, true, 5 * time.Minute},
		"a Lease that outlasts the period": {time.Minute, 2 * time.Minute, false, 150 * time.Second},
		"a period shorter than a takeover": {10 * time.Second, 2 * time.Minute, false, 130 * time.Second},
		"a long Lease that is released":    {time.Minute, time.Hour, true, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(h *fakeHub) {
				agent := h.addAgent("", "")
				agent.Duration = test.lease
				cd, managed := h.add(clusterDeployment, "a", report.Current, nil), h.add(managedCluster, "a", report.Current, nil)
				h.watch(Options{StaleAfter: test.staleAfter, WriteQPS: 20})
				h.expectAfter(11*time.Minute + 7*time.Second)
				h.change(func() {
					if agent.alive = false; test.released {
						agent.Holder = ""
					}
				})
				h.expectAfter(test.want - slack)
				h.expectAfter(2*slack, cd, managed)
				h.expectAfter(time.Hour, cd, managed)
			})
		})
	}
}

func TestOnlyCurrentAndPartialClustersAreMarked(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		var want []ref
		for _, state := range append(report.States(), "") {
			for _, object := range []ref{h.add(clusterDeployment, "cd-"+string(state), state, nil), h.add(managedCluster, "mc-"+string(state), state, nil)} {
				if state == report.Current || state == report.Partial {
					want = append(want, object)
				}
			}
		}
		h.watch(defaults)
		// It cannot know for how long there has been no agent, and one may be starting along with it.
		h.expectAfter(defaults.StaleAfter - slack)
		h.expectAfter(2*slack, want...)
		h.expectAfter(time.Hour, want...)
	})
}

func TestNothingIsMarkedWhileAgentsComeAndGo(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		for i := range 20 {
			h.add(clusterDeployment, fmt.Sprint("c", i), report.Current, nil)
		}
		agent := h.addAgent("", "")
		h.watch(defaults)
		for _, handover := range []struct {
			holderMeanwhile string
			takes           time.Duration
		}{{"pod", agent.Duration + 15*time.Second}, {"", 15 * time.Second}, {"", defaults.StaleAfter - slack}} {
			h.expectAfter(time.Minute)
			h.change(func() { agent.alive, agent.Holder = false, handover.holderMeanwhile })
			h.expectAfter(handover.takes)
			h.change(func() { agent.alive, agent.Holder = true, "pod" })
		}

		// The old layout's Lease is deleted, and the new shards start a while apart.
		h.expectAfter(time.Minute)
		h.change(func() { h.agents = nil })
		for shard := range 3 {
			h.expectAfter(time.Minute)
			h.addAgent("", fmt.Sprintf("%d/3", shard))
		}
		h.expectAfter(time.Hour)
	})
}

func TestADeadShardLosesOnlyItsOwnClusters(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		var want []ref
		for i := range 20 {
			cd, managed := h.add(clusterDeployment, fmt.Sprint("c", i), report.Current, nil), h.add(managedCluster, fmt.Sprint("c", i), report.Current, nil)
			if lease.ShardOf(cd.NamespacedName, 2) == 1 {
				want = append(want, cd, managed)
			}
		}
		h.addAgent("", "0/2")
		h.addAgent("", "1/2").alive = false
		h.watch(defaults)
		h.expectAfter(time.Hour, want...)
	})
}

func TestAClusterThatNoLeaseCoversAnyMore(t *testing.T) {
	canary := labels.Set{"canary": "true"}
	for name, leave := range map[string]func(h *fakeHub, cd, managed ref) (want []ref){
		"it leaves the selector": func(h *fakeHub, cd, managed ref) []ref {
			delete(h.objects[cd].Labels, "canary")
			return []ref{cd, managed}
		},
		"the Lease is deleted": func(h *fakeHub, cd, managed ref) []ref {
			h.agents = nil
			return []ref{cd, managed}
		},
		"its ClusterDeployment is deleted": func(h *fakeHub, cd, managed ref) []ref {
			delete(h.objects, cd)
			return []ref{managed}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(h *fakeHub) {
				h.addAgent("canary", "")
				cd, managed := h.add(clusterDeployment, "a", report.Current, canary), h.add(managedCluster, "a", report.Current, canary)
				h.watch(defaults)
				h.expectAfter(time.Hour + 17*time.Second)
				var want []ref
				h.change(func() { want = leave(h, cd, managed) })
				// The count starts at the last sweep that found the cluster covered.
				h.expectAfter(defaults.StaleAfter * 9 / 10)
				h.expectAfter(defaults.StaleAfter/10, want...)
			})
		})
	}
}

func TestManagedClustersWithNoClusterDeployment(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		chosen := labels.Set{"env": "prod"}
		agent := h.addAgent("env=prod", "")
		agent.Scope.ManagedClusters = true
		followed := h.add(managedCluster, "followed", report.Current, chosen)
		// A ClusterDeployment's labels decide for its ManagedCluster too.
		h.add(clusterDeployment, "in", report.Current, chosen)
		h.add(managedCluster, "in", report.Current, nil)
		want := []ref{
			h.add(clusterDeployment, "out", report.Current, nil), h.add(managedCluster, "out", report.Current, chosen),
			h.add(managedCluster, "unselected", report.Current, nil),
			h.add(managedCluster, "eks", report.Current, labels.Merge(chosen, labels.Set{"vendor": "EKS"})),
		}
		h.watch(defaults)
		h.expectAfter(time.Hour, want...)

		cd := h.add(clusterDeployment, "followed", report.Current, chosen)
		h.expectAfter(time.Hour, want...)
		h.change(func() { delete(h.objects, cd) })
		h.expectAfter(time.Hour, want...)

		h.change(func() { agent.Scope.ManagedClusters = false })
		h.expectAfter(defaults.StaleAfter+slack, append(want, followed)...)
	})
}

func TestAManagedClusterThatItsAgentNoLongerMirrorsToGoesStale(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		agent := h.addAgent("", "")
		h.add(clusterDeployment, "a", report.Current, nil)
		mirror := h.add(managedCluster, "a", report.Current, nil)
		h.watch(defaults)
		h.expectAfter(time.Hour)
		h.change(func() { agent.Scope.NoMirror = true })
		h.expectAfter(defaults.StaleAfter+slack, mirror)
	})
}

func TestTimeWithoutTheHubDoesNotCount(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		agent := h.addAgent("", "")
		cd := h.add(clusterDeployment, "a", report.Current, nil)
		w := h.watch(defaults)
		h.expectAfter(time.Minute)
		h.change(func() { agent.alive = false })
		h.expectAfter(time.Minute)
		h.change(func() { h.down = true })
		h.expectAfter(time.Hour)
		if !w.leasesFailing.Load() || !w.sweepFailing.Load() {
			t.Error("the outage does not show in the metrics")
		}
		h.change(func() { h.down = false })
		h.expectAfter(4*time.Minute - slack)
		h.expectAfter(2*slack, cd)
	})
}

func TestAFrozenWatchdogCountsLittleOfTheGap(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		a := agents{staleAfter: defaults.StaleAfter}
		a.observe(nil)
		time.Sleep(time.Hour)
		if a.fresh() {
			h.t.Error("it would act on Leases that it read an hour ago")
		}
		if a.observe(nil); a.now != 10*time.Second {
			h.t.Errorf("its clock moved by %s", a.now)
		}
	})
}

func TestEachObjectIsMarkedWhateverHappensToTheOther(t *testing.T) {
	for _, refused := range []kind{clusterDeployment, managedCluster} {
		inBubble(t, func(h *fakeHub) {
			both := []ref{h.add(clusterDeployment, "a", report.Current, nil), h.add(managedCluster, "a", report.Current, nil)}
			attempts := 0
			h.refuse = func(object ref, _ *metav1.ObjectMeta) error {
				if object.kind != refused {
					return nil
				}
				attempts++
				return errors.New("this cluster is frozen")
			}
			w := h.watch(defaults)
			h.expectAfter(defaults.StaleAfter+10*time.Minute, slices.DeleteFunc(slices.Clone(both), func(r ref) bool { return r.kind == refused })...)
			if overdue := w.ledger.overdue(); overdue != 1 {
				h.t.Errorf("%d objects are overdue, want 1", overdue)
			}
			h.change(func() {
				if h.refuse = nil; attempts > 30 {
					h.t.Errorf("%d attempts in ten minutes", attempts)
				}
			})
			h.expectAfter(35*time.Second, both...)
		})
	}
}

func TestAnAgentThatReturnsDuringAWriteWins(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		cd := h.add(clusterDeployment, "a", report.Current, nil)
		h.addAgent("canary", "")
		h.refuse = func(ref, *metav1.ObjectMeta) error {
			h.objects[cd].ResourceVersion, h.objects[cd].Labels["canary"] = "2", "true"
			return nil
		}
		h.watch(defaults)
		h.expectAfter(time.Hour)
	})
}

func TestOpenGatesCloseFirstAndAtThePaceGiven(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		for i := range 200 {
			h.add(clusterDeployment, fmt.Sprint("c", i), report.Current, labels.Set{wellknown.LabelUpgradeable: fmt.Sprint(i%10 == 0)})
		}
		h.watch(Options{StaleAfter: time.Minute, WriteQPS: 5})
		time.Sleep(time.Minute + 20*time.Second)
		h.change(func() {
			if len(h.marks) < 90 || len(h.marks) > 101 {
				h.t.Fatalf("%d writes in 20 s at 5 a second", len(h.marks))
			}
			for _, object := range h.marks[:20] {
				if h.objects[object].Labels[wellknown.LabelUpgradeable] != "true" {
					h.t.Errorf("%s went before an open gate", object.Name)
				}
			}
		})
	})
}
