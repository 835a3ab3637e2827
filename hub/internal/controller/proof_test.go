package controller

import (
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	moment = 2 * time.Second
	open   = "state=current upgradeable=true pinned-zone=a"
)

// steady is a world in which one cluster has been read, and its agent has been stopped.
func steady(t *testing.T, test func(*world)) {
	t.Helper()
	inWorld(t, func(w *world) {
		w.hub.edit(deployment, installed)
		w.hub.edit(managed, imported)
		stop := w.start(mirroring)
		w.after(moment, deployment, open)
		w.after(0, managed, open)
		stop()
		test(w)
	})
}

func TestARestartAndRestCostNoWrite(t *testing.T) {
	steady(t, func(w *world) {
		w.start(mirroring)
		if writes := w.writesDuring(time.Hour); writes > 0 {
			t.Errorf("%d writes", writes)
		}
	})
}

func TestAGateClosesWithin90SecondsWhateverKeepsTheSpokeFromBeingRead(t *testing.T) {
	for name, test := range map[string]struct {
		fault         func(*world)
		onlyAtRestart bool
		state, reason string
	}{
		"it refuses":               {func(w *world) { w.change(func(s *fakeSpoke) { s.failure = refused }) }, false, "unreachable", "ConnectionRefused"},
		"it hangs, and never errs": {func(w *world) { w.change(func(s *fakeSpoke) { s.hung = true }) }, false, "stale", "NoRecentProof"},
		"it is another cluster":    {func(w *world) { w.change(func(s *fakeSpoke) { s.id, s.zone = "two", "b" }) }, false, "misconfigured", "WrongCluster"},
		"the hub fails its Secret": {func(w *world) { w.hub.with(func() { w.hub.secretCode = http.StatusInternalServerError }) }, true, "stale", "SecretUnavailable"},
	} {
		for _, restart := range []bool{true, test.onlyAtRestart} {
			t.Run(name, func(t *testing.T) {
				steady(t, func(w *world) {
					stop := w.start(mirroring)
					time.Sleep(time.Minute)
					if test.fault(w); restart {
						stop()
						w.start(mirroring)
					}
					w.after(85*time.Second, deployment, "upgradeable=true pinned-zone=a state="+test.state)
					w.after(0, managed, "upgradeable=true pinned-zone=a state="+test.state)
					w.expectReason(deployment, test.reason)

					w.change(func(s *fakeSpoke) { *s = fakeSpoke{id: "one", zone: "a"} })
					w.hub.with(func() { w.hub.secretCode = http.StatusOK })
					w.after(5*time.Minute, deployment, open)
				})
			})
		}
	}
}

func TestAResyncIsAnsweredWhileTheHubFailsTheSecret(t *testing.T) {
	steady(t, func(w *world) {
		w.hub.secretCode = http.StatusInternalServerError
		w.start()
		w.hub.edit(deployment, annotate(wellknown.AnnotationResync, "1"))
		w.after(moment, deployment, "state=stale")
		w.expectEcho(deployment)
	})
}

func TestOnlyAResyncTokenSkipsTheGrace(t *testing.T) {
	for annotation, state := range map[string]string{wellknown.AnnotationResync: "unreachable", "example.com/note": "current"} {
		steady(t, func(w *world) {
			w.start()
			time.Sleep(moment)
			w.change(func(s *fakeSpoke) { s.failure = refused })
			w.hub.edit(deployment, annotate(annotation, "1"))
			w.after(10*time.Second, deployment, "state="+state)
		})
	}
}

func TestAConnectionCutShortIsNotAResyncsOutcomeUnlessItLasts(t *testing.T) {
	for lasts, state := range map[time.Duration]string{300 * time.Millisecond: "current", time.Minute: "unreachable"} {
		steady(t, func(w *world) {
			w.start()
			time.Sleep(moment)
			w.change(func(s *fakeSpoke) { s.failure = refused; s.failure.Interrupted = true })
			w.hub.edit(deployment, annotate(wellknown.AnnotationResync, "1"))
			time.AfterFunc(lasts, func() { w.change(func(s *fakeSpoke) { s.failure.State = "" }) })
			w.after(11*time.Second, deployment, "state="+state)
			w.expectEcho(deployment)
			time.Sleep(time.Minute)
		})
	}
}

func TestAMadeUpReportIsNeverRepeatedAsCurrent(t *testing.T) {
	steady(t, func(w *world) {
		forged := w.object(deployment).Annotations[wellknown.AnnotationReport]
		w.hub.remove(deployment)
		w.hub.remove(managed)
		w.hub.edit(managed, imported)
		w.hub.edit(deployment, func(s *stored) { installed(s); s.Annotations[wellknown.AnnotationReport] = forged })
		w.change(func(s *fakeSpoke) { s.failure = refused })
		w.start(mirroring)
		if writes := w.writesDuring(29 * time.Second); writes > 0 {
			t.Errorf("%d writes before the agent knew anything", writes)
		}
		w.after(moment, managed, "state=unreachable")
	})
}

func TestAReportTooLargeToRewriteFreezesNothing(t *testing.T) {
	for _, field := range []string{`"inherited":["%"]`, `"clusterID":"%"`, `"etcd":{"reasoning":"%"}`} {
		steady(t, func(w *world) {
			forged := `{"schema":1,"state":"current",` + strings.Replace(field, "%", strings.Repeat("x", 16200), 1) + "}"
			w.hub.edit(deployment, annotate(wellknown.AnnotationReport, forged))
			w.change(func(s *fakeSpoke) { s.blocker = "Broken" })
			w.start()
			w.after(moment, deployment, "state=current upgradeable=false pinned-zone=a")
		})
	}
}

func TestTheHubMayNameANewClusterID(t *testing.T) {
	for name, accept := range map[string]func(*stored){
		"in the annotation": annotate(wellknown.AnnotationClusterID, "zero, TWO"),
		"in the spec": func(s *stored) {
			s.Spec = json.RawMessage(strings.Replace(string(s.Spec), `"adminK`, `"clusterID": "two", "adminK`, 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			steady(t, func(w *world) {
				w.change(func(s *fakeSpoke) { s.id, s.blocker = "two", "Broken" })
				w.start()
				w.after(moment, deployment, "state=misconfigured upgradeable=true")
				w.hub.edit(deployment, accept)
				w.after(moment, deployment, "state=current upgradeable=false")
			})
		})
	}
}

func TestReplacingTheObjectKeepsThePin(t *testing.T) {
	for state, meanwhile := range map[string]func(*stored){
		"current":     func(*stored) {},
		"hibernating": func(s *stored) { s.Status = json.RawMessage(`{"powerState": "Hibernating"}`) },
		"paused":      annotate(wellknown.HiveReconcilePause, "true"),
	} {
		steady(t, func(w *world) {
			w.change(func(s *fakeSpoke) { s.zone = "b" })
			w.start()
			w.after(moment, deployment, "pinned-zone=a zone-state=drifted")
			w.hub.edit(deployment, func(s *stored) { clear(s.Labels); clear(s.Annotations); meanwhile(s) })
			w.after(moment, deployment, "pinned-zone=a state="+state)
		})
	}
}

func TestAClusterThatIsWaitingForMachinesIsDialled(t *testing.T) {
	steady(t, func(w *world) {
		w.hub.edit(deployment, func(s *stored) { s.Status = json.RawMessage(`{"powerState": "WaitingForMachines"}`) })
		stop := w.start()
		w.after(time.Hour, deployment, open)
		w.change(func(s *fakeSpoke) { s.failure = refused })
		w.after(time.Minute, deployment, "state=hibernating")
		w.after(29*time.Minute, deployment, "state=hibernating")
		w.after(time.Minute, deployment, "state=unreachable")
		stop()
		if w.start(); w.writesDuring(time.Hour) > 0 {
			t.Error("a restart began the wait anew")
		}
		w.change(func(s *fakeSpoke) { s.failure.State = "" })
		w.hub.edit(deployment, func(s *stored) { s.Status = nil })
		w.after(moment, deployment, open)
	})
}

func TestDeletionClosesTheGatesOfBothObjects(t *testing.T) {
	steady(t, func(w *world) {
		w.start(mirroring)
		w.hub.edit(deployment, func(s *stored) { s.DeletionTimestamp = new(metav1.Now()) })
		w.after(moment, deployment, "state=deleting upgradeable=true upgrade-ready=unknown")
		w.after(0, managed, "state=deleting upgradeable=true")
		w.hub.edit(deployment, annotate(wellknown.AnnotationResync, "1"))
		if writes := w.writesDuring(time.Hour); writes > 0 {
			t.Errorf("%d writes after the last", writes)
		}
		w.hub.remove(deployment)
		w.after(moment, managed, "state=stale upgradeable=true pinned-zone=a")
	})
}

func TestEachDestinationIsWrittenWhateverHappensToTheOther(t *testing.T) {
	for refuses, written := range map[string]types.NamespacedName{"ClusterDeployment": managed, "ManagedCluster": deployment} {
		steady(t, func(w *world) {
			w.hub.refuses = refuses
			w.change(func(s *fakeSpoke) { s.blocker = "Broken" })
			w.start(mirroring)
			w.after(moment, written, "upgradeable=false")

			time.Sleep(time.Hour)
			w.hub.with(func() { w.hub.refuses = "" })
			w.after(30*time.Second, deployment, "upgradeable=false")
			w.after(0, managed, "upgradeable=false")
			if count := w.announced("WriteRejected"); count != 1 {
				t.Errorf("%d Events", count)
			}
		})
	}
}

func TestAGateClosesAlthoughTheCacheIsStuck(t *testing.T) {
	steady(t, func(w *world) {
		w.start(mirroring)
		time.Sleep(moment)
		w.hub.with(func() { w.hub.frozen = maps.Clone(w.hub.objects) })
		w.hub.edit(deployment, func(*stored) {})
		w.change(func(s *fakeSpoke) { s.blocker = "Broken" })
		w.after(10*time.Second, deployment, "upgradeable=false")
		w.hub.edit(deployment, annotate(wellknown.AnnotationResync, "1"))
		time.Sleep(10 * time.Second)
		w.expectEcho(deployment)
	})
}

func TestALeaderPastItsLeaseWritesNothing(t *testing.T) {
	steady(t, func(w *world) {
		heldUntil := time.Now().Add(time.Minute)
		w.start(func(o *Options) { o.Writes.HeldUntil = func() time.Time { return heldUntil } })
		w.change(func(s *fakeSpoke) { s.blocker = "Broken" })
		w.after(time.Minute, deployment, "upgradeable=false")
		w.change(func(s *fakeSpoke) { s.blocker = "" })
		w.after(time.Minute, deployment, "upgradeable=false")
	})
}

func TestTwoAgentsThatAgreeSettleAtOnce(t *testing.T) {
	steady(t, func(w *world) {
		w.start()
		w.start(func(o *Options) { o.Policy.Grace = 45 * time.Second })
		time.Sleep(moment)
		w.change(func(s *fakeSpoke) { s.failure = refused })
		w.after(5*time.Minute, deployment, "state=unreachable")
		if writes := w.writesDuring(time.Hour); writes > 0 {
			t.Errorf("%d writes", writes)
		}
	})
}

func TestTwoAgentsThatDisagreeSettleWithTheGateClosed(t *testing.T) {
	steady(t, func(w *world) {
		w.hub.edit(types.NamespacedName{Namespace: "x", Name: "y"}, func(*stored) {})
		w.start(mirroring)
		// To this one, the cluster shares its Secret.
		w.start(mirroring, func(o *Options) { o.Secret = "reader" })
		w.after(5*time.Minute, deployment, "state=misconfigured")
		w.after(0, managed, "state=misconfigured")
		// Every ten minutes one tries again and the other answers, once or twice on each object.
		if writes := w.writesDuring(time.Hour); writes > 6*8 {
			t.Errorf("%d writes", writes)
		}
		if count := w.announced("TwoWriters"); count != 2 {
			t.Errorf("%d Events, want one from each", count)
		}
	})
}

func TestThePinOutlivesAReplaceThatComesBeforeTheFirstRead(t *testing.T) {
	steady(t, func(w *world) {
		w.change(func(s *fakeSpoke) { s.zone, s.hung = "b", true })
		w.start()
		time.Sleep(moment)
		w.hub.edit(deployment, func(s *stored) { clear(s.Labels); clear(s.Annotations) })
		w.change(func(s *fakeSpoke) { s.hung = false })
		w.after(moment, deployment, open+" zone-state=drifted")
	})
}

func TestCurrentExpiresWithoutAReport(t *testing.T) {
	steady(t, func(w *world) {
		w.hub.edit(deployment, annotate(wellknown.AnnotationReport, "{"))
		w.change(func(s *fakeSpoke) { s.hung = true })
		w.start()
		w.after(85*time.Second, deployment, "state=stale upgradeable=true")
	})
}

func TestAMirrorKeepsTheFactsThatARestoredClusterDeploymentLacks(t *testing.T) {
	steady(t, func(w *world) {
		w.hub.edit(deployment, func(s *stored) { clear(s.Labels); s.Annotations = map[string]string{wellknown.AnnotationPinZone: "c"} })
		w.change(func(s *fakeSpoke) { s.failure = refused })
		w.start(mirroring)
		w.after(time.Minute, managed, "state=unreachable pinned-zone=c survives-zone-loss=false version=4.18.9")
	})
}
