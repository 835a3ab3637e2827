package integration

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const (
	gate418 = "ack-4.18-kube-1.32-api-removals-in-4.19"
	// opaque is the reason that 4.23 and 5.0 give for any one gate or operator.
	opaque = "RiskNameNotCompatibleWithReasonProperty"
)

// offeredBoth is a healthy cluster with a release to go to of each kind.
func offeredBoth() *fixture.Spoke {
	return fixture.ThreeZone().WithPools().Offered("4.18.10", "4.18.12", "4.19.3", "4.19.11")
}

type readinessCase struct {
	name    string
	objects *fixture.Spoke
	// want has every cause, and those of the other labels that differ from a ready cluster's.
	want labels
	// says is text that the report must hold.
	says []string
}

func minorHeldBy(cause readiness.Name) labels {
	return labels{"upgrade-ready": "false", "cause/" + string(cause): "act"}
}

// checkReadiness gives each case a new ClusterDeployment, so that none can pass on the labels of the one before.
func checkReadiness(t *testing.T, cases []readinessCase) {
	scene, spoke := setUp(t, offeredBoth())
	scene.Agent()
	for i, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			spoke.set(t, test.objects)
			want := labels{"state": "current", "upgrade-ready": "true", "patch-ready": "true", "update-state": "idle"}
			maps.Copy(want, test.want)
			for _, name := range checks.Names() {
				want["cause/"+string(name)] += ""
			}
			cd := scene.Add(fmt.Sprint("c", i), spoke.AdminKubeconfig()).In(t).Await(func(cd *hivev1.ClusterDeployment) error {
				for _, text := range test.says {
					if !strings.Contains(cd.Annotations[wellknown.AnnotationReport], text) {
						return fmt.Errorf("the report does not say %q", text)
					}
				}
				return testbed.LabelsOf(cd.Labels).Check(want)
			})
			must(t, hub.Client.Delete(t.Context(), cd))
		})
	}
}

func TestEachCauseBesideItsHarmlessLookAlike(t *testing.T) {
	ago := func(minutes time.Duration) time.Time { return time.Now().Add(-minutes * time.Minute) }
	held := testbed.HeldBackBy
	emptyPool := offeredBoth().Rolling("infra").PoolPaused("infra").PoolDegraded("infra")
	emptyPool.Pool("infra").Status.MachineCount, emptyPool.Pool("infra").Status.ReadyMachineCount = 0, 0
	checkReadiness(t, []readinessCase{
		{"none", offeredBoth(), labels{"upgrade-target": "4.19.11", "patch-target": "4.18.12", "channel": "stable-4.19"}, []string{"Nothing blocks a minor upgrade"}},
		{"a gate", offeredBoth().WithGate(gate418, "Look first.").WithAck(gate418, "True"), minorHeldBy(checks.AdminAck), []string{gate418, "patch configmap admin-acks"}},
		{"a gate that is acknowledged, and those of other minor versions",
			offeredBoth().WithGate(gate418, "?").WithAck(gate418, "true").WithGate("ack-4.17-old", "?").WithGate("ack-4.1-old", "?").WithGate("ack-4.180-far", "?"), nil, nil},
		{"an operator that is not upgradeable", offeredBoth().WithOperator("storage", "Upgradeable", "False", "OldDriver"), minorHeldBy(checks.OperatorNotUpgradeable), []string{"storage", "OldDriver"}},
		{"an operator that is progressing, and cannot tell", offeredBoth().WithOperator("storage", "Upgradeable", "Unknown", "NoData").WithOperator("storage", "Progressing", "True", "Deploying"), nil, nil},
		{"an override", offeredBoth().WithOverride("prometheus-operator", true), held(checks.Overrides), []string{"prometheus-operator"}},
		{"an override that is managed", offeredBoth().WithOverride("prometheus-operator", false), nil, nil},
		{"Upgradeable unexplained", offeredBoth().WithUpgradeable("Unknown", "NoData", "Who knows."), minorHeldBy(checks.NotUpgradeable), []string{"Patch updates are not affected"}},
		{"Failing", offeredBoth().WithCondition("Failing", "True", "ClusterOperatorDegraded", "monitoring is degraded"), held(checks.Failing), []string{"monitoring is degraded"}},
		{"Invalid", offeredBoth().WithCondition("Invalid", "True", "InvalidClusterVersion", "bad spec"), held(checks.Failing), nil},
		{"conditions at rest", offeredBoth().WithCondition("Failing", "False", "", "").WithCondition("ReleaseAccepted", "True", "", "").WithCondition("Progressing", "False", "", ""), nil, nil},
		{"a degraded operator", offeredBoth().WithOperator("dns", "Degraded", "True", "NoPods"), held(checks.OperatorUnhealthy), []string{"NoPods", "describe clusteroperator dns"}},
		{"an operator that is not available", offeredBoth().WithOperator("dns", "Available", "False", "NoPods"), held(checks.OperatorUnhealthy), nil},
		{"a paused pool that is behind", offeredBoth().Rolling("worker").PoolPaused("worker"), held(checks.PoolPaused), nil},
		{"a degraded pool", offeredBoth().PoolDegraded("worker"), held(checks.PoolDegraded), []string{"describe machineconfigpool worker"}},
		{"a pool with no machines", emptyPool, nil, nil},
		{"an etcd node that has just gone", offeredBoth().NotReady(ago(0), "master-1"), held(checks.NodeNotReady), []string{"describe node master-1"}},
		{"a worker that has been gone for long", offeredBoth().NotReady(ago(6), "worker-4"), held(checks.NodeNotReady), []string{"describe node worker-4"}},
		{"a node that joins", offeredBoth().Joining("worker-9", zoneA).WithPoolCondition("worker", "Updating"), nil, nil},
		{"an etcd member", offeredBoth().WithMembers("2 of 3 members are available, master-0 is unhealthy"), held(checks.EtcdUnhealthy), nil},
		{"a budget", offeredBoth().WithBudget("shop", "db", 1, 0, ago(16)).WithBudget("other", "db", 3, 1, ago(16)), held(checks.DrainBlocked), []string{"shop/db"}},
		{"a budget in a rollout, and one with no pods", offeredBoth().WithBudget("shop", "db", 1, 0, ago(0)).WithBudget("shop", "idle", 0, 0, ago(99)), nil, nil},
		{"a budget on a single node", fixture.SingleNode(zoneA).Offered("4.18.12", "4.19.3").WithBudget("shop", "db", 1, 0, ago(16)), nil, nil},
		{"a removed API", offeredBoth().WithAPI("flowschemas.v1beta3.flowcontrol.apiserver.k8s.io", "1.32", fixture.Sweeper, "alice"), minorHeldBy(checks.RemovedAPIs), []string{"flowschemas.v1beta3", "called by alice\""}},
		{"an API removed much later, and one that is only swept",
			offeredBoth().WithAPI("late.v1beta1.example.com", "1.35", "alice").WithAPI("swept.v1beta1.example.com", "1.32", fixture.Sweeper).WithAPI("pods.v1", "", "alice"), nil, nil},
		{"a hosted cluster", fixture.Hosted().Offered("4.18.12", "4.19.3"), nil, nil},
		{"a hosted cluster in trouble", fixture.Hosted().WithOperator("ingress", "Degraded", "True", "NoPods"), held(checks.OperatorUnhealthy), nil},
	})
}

func TestEachUpdateStateAndEachReasonForNoTarget(t *testing.T) {
	in := func(state string, causes ...readiness.Name) labels {
		return testbed.HeldBackBy(causes...).With(labels{"update-state": state})
	}
	updating := func() *fixture.Spoke { return offeredBoth().UpdatingTo("4.19.3") }
	onChannel := func(channel string, versions ...string) *fixture.Spoke {
		objects := offeredBoth().Offered(versions...)
		objects.Version.Spec.Channel = channel
		return objects
	}
	risky := fixture.ThreeZone().RealSized(2).Offered("4.18.10")
	risky.Operators, risky.Version.Status.ConditionalUpdates[1].Conditions[0].Status = nil, "False"
	noTargets := labels{"upgrade-ready": "no-target", "patch-ready": "no-target"}
	noUpgrade := labels{"upgrade-ready": "no-target", "upgrade-target": "", "patch-target": "4.18.10"}
	checkReadiness(t, []readinessCase{
		{"the control plane", updating(), in("control-plane", checks.Updating), []string{`"from":"4.18.9","to":"4.19.3","since":"2026-01-01T00:00:00Z"`}},
		{"only Progressing", offeredBoth().WithCondition("Progressing", "True", "", ""), in("control-plane", checks.Updating), nil},
		{"failing", updating().WithCondition("Failing", "True", "ClusterOperatorDegraded", "etcd is degraded"), in("stalled", checks.Updating, checks.Failing), nil},
		{"a slow operator", updating().WithCondition("Failing", "Unknown", "SlowClusterOperator", "waiting on dns"), in("stalled", checks.Updating), []string{"waiting on dns"}},
		{"the workers", updating().Completed().Rolling("worker"), in("nodes", checks.PoolUpdating), []string{`"to":"4.19.3"`}},
		{"the workers, stuck", updating().Completed().Rolling("worker").PoolDegraded("worker"), in("stalled", checks.PoolUpdating, checks.PoolDegraded), nil},
		{"rejected", offeredBoth().WithCondition("ReleaseAccepted", "False", "RetrievePayload", "no signature"), in("rejected", checks.ReleaseRejected), []string{"no signature"}},
		{"no channel", onChannel(""), noTargets, []string{"NoChannel"}},
		{"no graph", onChannel("stable-4.19").WithCondition("RetrievedUpdates", "False", "RemoteFailed", ""), noTargets, []string{"NoGraph"}},
		{"a channel without the next minor version", onChannel("stable-4.18", "4.18.10"), noUpgrade, []string{"ChannelLacksMinor"}},
		{"only a later minor version", onChannel("eus-4.20", "4.18.10", "4.20.1"), noUpgrade, []string{"NotOffered"}},
		{"only risky releases", risky, noUpgrade, []string{"OnlyRisky"}},
	})
}

func TestOldAndNewReasonsGiveTheSameCauses(t *testing.T) {
	var cases []readinessCase
	for _, release := range []struct{ minor, next, gate, operator, operators, update, overrides string }{
		{"4.22", "5.0.1", "AdminAckRequired", "OldDriver", "ClusterOperatorsNotUpgradeable", "UpdateInProgress", "ClusterVersionOverridesSet"},
		{"5.0", "5.1.1", opaque, opaque, "MultipleReasons", "ClusterVersionUpdating", "ClusterVersionOverrides"},
	} {
		refusing := func(reason string) *fixture.Spoke {
			return offeredBoth().Running(release.minor+".1").Offered(release.minor+".2", release.next).WithUpgradeable("False", reason, "See the reason.")
		}
		storage := func(objects *fixture.Spoke) *fixture.Spoke {
			return objects.WithOperator("storage", "Upgradeable", "False", "OldDriver")
		}
		cases = append(cases, []readinessCase{
			{release.minor + " gate", refusing(release.gate).WithGate("ack-"+release.minor+"-look", "?"),
				minorHeldBy(checks.AdminAck).With(labels{"upgrade-blocker": "AdminAckRequired", "upgrade-target": release.next}), nil},
			{release.minor + " operator", storage(refusing(release.operator)), minorHeldBy(checks.OperatorNotUpgradeable).With(labels{"upgrade-blocker": "OldDriver"}), nil},
			{release.minor + " operators", storage(refusing(release.operators)).WithOperator("dns", "Upgradeable", "False", "Unmanaged"),
				minorHeldBy(checks.OperatorNotUpgradeable), []string{"describe clusteroperator dns storage"}},
			{release.minor + " update", refusing(release.update).UpdatingTo(release.next), testbed.HeldBackBy(checks.Updating).With(labels{"update-state": "control-plane"}), nil},
			{release.minor + " overrides", refusing(release.overrides).WithOverride("prometheus-operator", true), minorHeldBy(checks.Overrides), nil},
		}...)
	}
	checkReadiness(t, cases)
}

func TestACauseComesAtOnceSettlesAndCanBeAccepted(t *testing.T) {
	scene, spoke := setUp(t, offeredBoth().PoolPaused("worker"))
	agent := scene.Agent("--settle=1h", "--accept=PoolPaused")
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.Expect(labels{"upgrade-ready": "true", "cause/PoolPaused": "accepted"})

	spoke.set(t, offeredBoth().PoolPaused("worker").WithOperator("dns", "Degraded", "True", "NoPods"))
	cluster.Expect(testbed.HeldBackBy(checks.OperatorUnhealthy))
	scene.ExpectMetric(agent, `spokewatch_clusters_by_cause{cause="OperatorUnhealthy",value="act"}`, 1)
	scene.ExpectMetric(agent, `spokewatch_clusters_by_cause{cause="PoolPaused",value="accepted"}`, 1)
	scene.ExpectMetric(agent, `spokewatch_clusters_by_verdict{value="false",verdict="upgrade-ready"}`, 1)
	scene.ExpectMetric(agent, `spokewatch_clusters_by_minor_version{minor_version="4.18"}`, 1)

	cluster.Annotate(wellknown.AnnotationAccept, "OperatorUnhealthy, AdminAck,drainblocked")
	cluster.Expect(labels{"upgrade-ready": "true", "cause/OperatorUnhealthy": "accepted"})
	cluster.ExpectEvent("InvalidAccept", `AdminAck cannot be accepted, since the cluster itself would refuse the update; "drainblocked" is not a cause, but DrainBlocked is`)
	cluster.Unannotate(wellknown.AnnotationAccept)
	cluster.Expect(testbed.HeldBackBy(checks.OperatorUnhealthy))

	// The new target shows that the agent has seen the repair, which was made before it.
	spoke.set(t, offeredBoth().Offered("4.18.13", "4.19.12"))
	cluster.Expect(testbed.HeldBackBy(checks.OperatorUnhealthy).With(labels{"upgrade-target": "4.19.12"}))
	must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(labels{"upgrade-ready": "true", "cause/OperatorUnhealthy": "", "cause/PoolPaused": ""}))
}

func TestTheAgentLooksAgainWhenATimePassesThoughTheSpokeIsSilent(t *testing.T) {
	scene, spoke := setUp(t, offeredBoth())
	scene.Agent("--settle=1s")
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.Expect(labels{"upgrade-ready": "true"})
	spoke.set(t, offeredBoth().NotReady(time.Now().Add(3*time.Second-5*time.Minute), "worker-4"))
	cluster.Expect(testbed.HeldBackBy(checks.NodeNotReady))
	spoke.set(t, offeredBoth())
	cluster.Expect(labels{"upgrade-ready": "true", "cause/NodeNotReady": ""})
}

func TestAnUpdatesCourseIsToldInEvents(t *testing.T) {
	scene, spoke := setUp(t, offeredBoth())
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	step := func(objects *fixture.Spoke, state string) {
		t.Helper()
		spoke.set(t, objects)
		cluster.Expect(labels{"update-state": state})
		scene.ExpectMetric(agent, `spokewatch_clusters_by_update_state{update_state="`+state+`"}`, 1)
	}
	objects := offeredBoth()
	step(objects, "idle")
	step(objects.UpdatingTo("4.19.3"), "control-plane")
	step(objects.Rolling("worker"), "control-plane")
	step(objects.PoolDegraded("worker"), "stalled")
	step(objects.Completed(), "stalled")
	objects.Pool("worker").Status.Conditions = nil
	step(objects, "nodes")
	step(objects.Rolled("worker"), "idle")
	want := []string{
		"UpdateStarted: The update from 4.18.9 to 4.19.3 has started.",
		"UpdateStalled: The update from 4.18.9 to 4.19.3 has stalled: degraded pool worker",
		"UpdateResumed: The update from 4.18.9 to 4.19.3 is no longer stalled.",
		"UpdateEnded: The update from 4.18.9 to 4.19.3 has ended.",
	}
	cluster.ExpectEvent("UpdateEnded", "")
	var got []string
	for _, event := range cluster.Events() {
		if strings.HasPrefix(event, "Update") {
			got = append(got, event)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("Events (-want +got):\n%s", diff)
	}
}
