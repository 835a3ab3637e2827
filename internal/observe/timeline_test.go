package observe

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	apiserverv1 "github.com/openshift/api/apiserver/v1"
	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// timeline follows a fake spoke on synctest's clock, at the default flags, and counts the reports
// that an agent would write. Like an agent, it merges only on a new snapshot or when asked to look again.
type timeline struct {
	*fakeSpoke
	t       *testing.T
	session *follower
	version *configv1.ClusterVersion

	report    report.Report
	encoded   string
	waits     Waits
	snapshots int
	writes    int
}

func runTimeline(t *testing.T, play func(*timeline)) {
	synctest.Test(t, func(t *testing.T) {
		l := &timeline{fakeSpoke: newFakeSpoke(), t: t, version: clusterVersion("")}
		l.version.Status.History = []configv1.UpdateHistory{{State: configv1.CompletedUpdate, Version: "4.18.9"}}
		l.version.Status.AvailableUpdates = []configv1.Release{{Version: "4.19.3"}}
		l.put(versions, l.version)
		l.put(nodes, node("worker-0", "a", "worker"))
		l.pool("master", 1, 1, 3)
		l.pool("worker", 1, 1, 1)
		l.session = l.follow(t)
		l.pass(time.Minute).expect(wellknown.LabelUpgradeReady, "true")
		l.writes = 0
		play(l)
	})
}

func (l *timeline) pass(period time.Duration) *timeline {
	const tick = 5 * time.Second
	for end := time.Now().Add(period); ; time.Sleep(tick) {
		due := !l.waits.LookAgain.IsZero() && !l.waits.LookAgain.After(time.Now())
		if count := l.session.published(); count > l.snapshots || due {
			l.snapshots = count
			l.merge(l.session.after(0))
		}
		if !time.Now().Before(end) {
			return l
		}
	}
}

func (l *timeline) merge(snapshot Snapshot) {
	l.report.State = snapshot.State
	settings := Settings{Pin: "a", Policy: Policy{Settle: readiness.DefaultSettle, Grace: 30 * time.Second}, Timers: l.waits.Timers, Now: time.Now()}
	l.report, l.waits = snapshot.Merge(l.report, settings)
	encoded, err := l.report.Encode()
	if err != nil {
		l.t.Fatal(err)
	}
	if encoded != l.encoded {
		l.encoded, l.writes = encoded, l.writes+1
	}
}

func (l *timeline) expect(key, want string) *timeline {
	l.t.Helper()
	if got := l.report.Labels()[key]; got != want {
		l.t.Fatalf("%s is %q, want %q: %s", key, got, want, l.encoded)
	}
	return l
}

func (l *timeline) expectWrites(want int) {
	l.t.Helper()
	if l.writes != want {
		l.t.Errorf("%d writes, want %d", l.writes, want)
	}
}

func (l *timeline) operator(name string, kind configv1.ClusterStatusConditionType, status configv1.ConditionStatus) {
	operator := &configv1.ClusterOperator{ObjectMeta: metav1.ObjectMeta{Name: name}}
	operator.Status.Conditions = []configv1.ClusterOperatorStatusCondition{{Type: kind, Status: status, Reason: "Any", Message: time.Now().String(), LastTransitionTime: metav1.Now()}}
	l.put(clusterOps, operator)
}

// pool takes the numbers of its wanted and its present configuration.
func (l *timeline) pool(name string, wanted, present int, machines int32) {
	pool := &machineconfigv1.MachineConfigPool{ObjectMeta: metav1.ObjectMeta{Name: name}}
	pool.Spec.Configuration.Name, pool.Status.Configuration.Name, pool.Status.MachineCount = fmt.Sprint(wanted), fmt.Sprint(present), machines
	l.put("machineconfigpools", pool)
}

// boot has a node be not Ready for so long, as when it joins or reboots.
func (l *timeline) boot(name, role string, period time.Duration) {
	booting := node(name, "a", role)
	booting.CreationTimestamp, booting.Spec.Unschedulable = metav1.Now(), true
	booting.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	l.put(nodes, booting)
	l.pass(period)
	l.put(nodes, node(name, "a", role))
}

func TestAnOperatorThatFlapsForAnHourCostsTwoWrites(t *testing.T) {
	runTimeline(t, func(l *timeline) {
		for range 60 {
			l.operator("dns", configv1.OperatorDegraded, configv1.ConditionTrue)
			l.pass(20*time.Second).expect(wellknown.LabelUpgradeReady, "false")
			l.operator("dns", configv1.OperatorDegraded, configv1.ConditionFalse)
			l.pass(40*time.Second).expect(wellknown.LabelUpgradeReady, "false")
		}
		l.pass(80*time.Second).expect(wellknown.LabelUpgradeReady, "true").expectWrites(2)
	})
}

func TestAutoscalingCostsNoWrite(t *testing.T) {
	runTimeline(t, func(l *timeline) {
		for i := range int32(30) {
			l.pool("worker", 1, 1, 2+i)
			l.boot(fmt.Sprint("scaled-", i), "worker", 3*time.Minute)
		}
		for i := range int32(30) {
			l.remove(nodes, fmt.Sprint("scaled-", i))
			l.pool("worker", 1, 1, 30-i)
			l.pass(time.Minute)
		}
		l.expectWrites(0)
	})
}

func TestWhatAWholeUpdateCosts(t *testing.T) {
	for name, test := range map[string]struct {
		// bumpy has every third operator be unavailable for part of its turn, and etcd lose each member in its reboot.
		bumpy  bool
		writes int
	}{"smooth": {false, 13}, "bumpy": {true, 34}} {
		t.Run(name, func(t *testing.T) {
			runTimeline(t, func(l *timeline) {
				status := &l.version.Status
				status.Desired.Version, status.AvailableUpdates = "4.19.3", nil
				status.History = append([]configv1.UpdateHistory{{State: configv1.PartialUpdate, Version: "4.19.3", StartedTime: metav1.Now()}}, status.History...)
				began := metav1.Now()
				for i := range 33 {
					status.Conditions = []configv1.ClusterOperatorStatusCondition{
						{Type: configv1.OperatorProgressing, Status: configv1.ConditionTrue, Message: fmt.Sprintf("%d of 33 done", i), LastTransitionTime: began},
					}
					l.put(versions, l.version)
					name := fmt.Sprint("operator-", i)
					if l.operator(name, configv1.OperatorProgressing, configv1.ConditionTrue); test.bumpy && i%3 == 0 {
						l.operator(name, configv1.OperatorAvailable, configv1.ConditionFalse)
					}
					l.pass(time.Minute).expect(wellknown.LabelUpdateState, "control-plane")
					l.operator(name, configv1.OperatorAvailable, configv1.ConditionTrue)
				}
				l.pool("master", 2, 1, 3)
				l.pool("worker", 2, 1, 20)
				for i := range 3 {
					if l.pass(3 * time.Minute); test.bumpy {
						l.put(etcds, etcdObject(fmt.Sprintf("2 of 3 members are available, master-%d is unhealthy", i)))
					}
					l.boot(fmt.Sprint("master-", i), "master", 3*time.Minute)
					l.put(etcds, etcdObject("3 members are available"))
				}
				l.pool("master", 2, 2, 3)
				status.Conditions, status.History[0].State, status.History[0].CompletionTime = nil, configv1.CompletedUpdate, new(metav1.Now())
				l.put(versions, l.version)
				for i := range 20 {
					l.boot(fmt.Sprint("worker-", i), "worker", 3*time.Minute)
					l.pass(time.Minute).expect(wellknown.LabelUpdateState, "nodes")
				}
				l.pool("worker", 2, 2, 20)
				l.pass(0).expect(wellknown.LabelUpdateState, "idle").expect(wellknown.LabelUpgradeReady, "false")
				l.pass(readiness.DefaultSettle).expect(wellknown.LabelUpgradeReady, "no-target").expectWrites(test.writes)
			})
		})
	}
}

func TestABudgetCountsAfterFifteenMinutesAndNotAtTheNextRefresh(t *testing.T) {
	runTimeline(t, func(l *timeline) {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}}
		budget.Status.CurrentHealthy = 1
		budget.Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, LastTransitionTime: metav1.Now()}}
		l.put("poddisruptionbudgets", budget)
		l.pass(15*time.Minute-5*time.Second).expect(wellknown.LabelUpgradeReady, "true")
		l.pass(10*time.Second).expect(wellknown.CauseLabelPrefix+"DrainBlocked", "act").expectWrites(1)
	})
}

func TestGatesAreReadWhenUpgradeableChangesAndCountsOfCallsHourly(t *testing.T) {
	runTimeline(t, func(l *timeline) {
		l.put("configmaps", &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "admin-gates"}, Data: map[string]string{"ack-4.18-look": "?"}})
		l.version.Status.Conditions = notUpgradeable("AdminAckRequired")
		l.put(versions, l.version)
		l.pass(0).expect(wellknown.CauseLabelPrefix+"AdminAck", "act").expect(wellknown.CauseLabelPrefix+"NotUpgradeable", "")

		const counts = "apirequestcounts"
		l.put(counts, &apiserverv1.APIRequestCount{ObjectMeta: metav1.ObjectMeta{Name: "pods.v1"}})
		if l.pass(time.Hour); l.readsOf(counts) != 2 {
			l.t.Errorf("%d lists in an hour, want the first and one more", l.readsOf(counts))
		}
		l.version.Status.History[0].Version = "4.19.3"
		l.put(versions, l.version)
		if l.pass(5 * time.Second); l.readsOf(counts) != 3 {
			l.t.Errorf("%d lists, want another for the new version", l.readsOf(counts))
		}
	})
}

func TestAnOptionalSourceThatFailsKeepsItsCauseAndTheState(t *testing.T) {
	runTimeline(t, func(l *timeline) {
		l.operator("dns", configv1.OperatorDegraded, configv1.ConditionTrue)
		l.pass(0).fail(clusterOps, status(500))
		l.operator("dns", configv1.OperatorDegraded, configv1.ConditionFalse)
		l.pass(time.Hour).expect(wellknown.LabelState, "current").expect(wellknown.CauseLabelPrefix+"OperatorUnhealthy", "act").expectWrites(2)
		l.fail(clusterOps, nil)
		l.pass(7*time.Minute).expect(wellknown.LabelUpgradeReady, "true")
	})
}
