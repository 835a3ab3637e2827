package credentials_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// It follows the steps in docs/install.md.
func TestFromAdminKubeconfigsToLeastPrivilege(t *testing.T) {
	t.Parallel()
	own := startHub(t, "hub", controlplane.HiveCRDs)
	healthy := func() *fixture.Spoke {
		return fixture.SingleZone(fixture.ZoneA).WithPools().Offered("4.18.12", "4.19.3")
	}
	spoke := startSpoke(t, healthy(), nil)
	scene, forgotten := own.NewScene(t), own.NewScene(t)
	cluster, missed := scene.Add("one", spoke.AdminKubeconfig()), forgotten.Add("missed", spoke.AdminKubeconfig())
	old := startAgent(t, own)
	before := cluster.Expect(labels{"state": "current", "pinned-zone": fixture.ZoneA, "upgrade-ready": "true", "patch-ready": "true", "replace-ready": "true"})
	facts := testbed.LabelsOf(before.Labels)
	missed.ExpectExactly(facts)

	run(t, own, "enroll -n "+scene.Namespace, 0)
	_, err := own.Kubectl(t.Context(), "apply", "-k", program.InRepo("config", "hub-least-privilege"))
	must(t, err)
	asAgent := clientOf(t, own.ControlPlane, kubeconfigOf(t, own.ControlPlane, testbed.AgentNamespace, testbed.AgentAccount))
	adminSecret := fixture.KubeconfigSecret(scene.Namespace, "one", nil)
	awaitError(t, apierrors.IsForbidden, func() error {
		return asAgent.Get(t.Context(), client.ObjectKeyFromObject(adminSecret), &corev1.Secret{})
	})
	for _, options := range [][]client.ListOption{nil, {client.InNamespace(scene.Namespace)}, {client.MatchingFields{"metadata.name": adminSecret.Name}}} {
		if err := asAgent.List(t.Context(), &corev1.SecretList{}, options...); !apierrors.IsForbidden(err) {
			t.Errorf("listing Secrets by %v: %v", options, err)
		}
	}
	// In a rollout the old pod outlives its rights for a while.
	cluster.Resync()
	must(t, old.Stop())
	var deployment appsv1.Deployment
	must(t, own.Client.Get(t.Context(), client.ObjectKey{Namespace: testbed.AgentNamespace, Name: testbed.AgentAccount}, &deployment))
	args := deployment.Spec.Template.Spec.Containers[0].Args
	startAgent(t, own, args[len(args)-1])

	after := cluster.Resync()
	must(t, testbed.LabelsOf(after.Labels).Check(facts))
	expectNoLabelLost(t, own, before, after)
	missed.ExpectReport(report.Misconfigured, "SecretMissing", "spokewatch enroll")
	missed.ExpectExactly(facts.With(labels{"state": "misconfigured"}))
	run(t, own, "enroll -A -l spokewatch.io/state=misconfigured", 0, "1 cluster enrolled")
	missed.ExpectExactly(facts)

	// Each cause comes from another of the account's rights.
	must(t, healthy().WithGate("ack-4.18-a", "Read this.").WithGate("ack-4.18-b", "And this.").WithAck("ack-4.18-b", "true").
		WithOperator("dns", configv1.OperatorDegraded, configv1.ConditionTrue, "Broken").PoolPaused("worker").
		WithBudget("shop", "db", 1, 0, time.Now().Add(-time.Hour)).WithAPI("old.v1beta1.example.com", "1.32", "alice").
		WithMembers("2 of 3 members are available, master-0 is unhealthy").Apply(t.Context(), spoke.Client))
	must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(labels{
		"state": "current", "upgrade-ready": "false", "patch-ready": "false", "replace-ready": "false", "cause/AdminAck": "act", "cause/OperatorUnhealthy": "act",
		"cause/PoolPaused": "act", "cause/DrainBlocked": "act", "cause/RemovedAPIs": "act", "cause/EtcdUnhealthy": "act",
	}))
}

// expectNoLabelLost replays every version of the object between two.
func expectNoLabelLost(t *testing.T, on *testbed.Hub, from, to *hivev1.ClusterDeployment) {
	t.Helper()
	history, err := on.Client.Watch(t.Context(), &hivev1.ClusterDeploymentList{}, client.InNamespace(from.Namespace),
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: from.ResourceVersion}})
	must(t, err)
	defer history.Stop()
	for version := from; version.ResourceVersion != to.ResourceVersion; {
		version = wait.Receive(t, history.ResultChan(), "the next version").Object.(*hivev1.ClusterDeployment)
		state := version.Labels[wellknown.LabelState]
		if want, got := testbed.LabelsOf(from.Labels).With(labels{"state": state}), testbed.LabelsOf(version.Labels); !maps.Equal(want, got) {
			t.Errorf("the labels were once %v, want %v", got, want)
		}
	}
}

// startAgent runs an agent for the whole hub.
func startAgent(t *testing.T, on *testbed.Hub, flags ...string) *testbed.Agent {
	t.Helper()
	agent, err := on.StartAgent(slices.Concat([]string{"--cluster-write-interval=0", "--unreachable-after=2s", "--log-level=debug"}, flags))
	must(t, err)
	t.Cleanup(func() {
		agent.Kill()
		output := agent.Output()
		if expectNoCredential(t, output); t.Failed() {
			t.Logf("the end of the agent's log:\n%s", output[max(0, len(output)-4000):])
		}
	})
	return agent
}
