package integration

import (
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestAHeldNodeADeadVersionOperatorAndADeadWebhook(t *testing.T) {
	now, held := time.Now(), testbed.HeldBackBy
	checkReadiness(t, []readinessCase{
		{"a cordoned master", offeredBoth().Cordoned("master-1"), held(checks.NodeUnavailable), []string{"NodeUnavailable:master-1"}},
		{"a version operator that has been dead for a day", offeredBoth().WithVersionLease(now.Add(-24 * time.Hour)), held(checks.VersionOperatorDown), []string{"openshift-cluster-version"}},
		{"webhooks on Deployments and Routes", offeredBoth().WithWebhook("a", "apps", "deployments").WithWebhook("b", "route.openshift.io", "routes").WebhooksDown("a", "b"),
			held(checks.WebhookDown), []string{"WebhookDown:a.fixture.example.com,WebhookDown:b.fixture.example.com", "service policy/a"}},
	})
}

func TestTheVersionOperatorWebhooksAndLearners(t *testing.T) {
	wait.Slow(t, "sets a real spoke up anew for each of its many cases")
	now, held := time.Now(), testbed.HeldBackBy
	harmless := offeredBoth().WithVersionLease(now).WithVoters(3).WithWebhook("ignored", "apps", "deployments").WithWebhook("working", "apps", "deployments").
		WithWebhook("own", "cluster.x-k8s.io", "machines").WebhooksDown("ignored", "own", "deleted")
	harmless.Webhooks[0].Webhooks[0].FailurePolicy = new(admissionv1.Ignore)
	noOperator := offeredBoth()
	noOperator.APIServer = nil
	fourth := offeredBoth().WithMembers("4 members are available").WithVoters(3)
	fourth.Nodes = append(fourth.Nodes, fixture.Node("master-3", zoneA, "master"))
	checkReadiness(t, []readinessCase{
		{"a Lease that is dated ahead", offeredBoth().WithVersionLease(now.Add(8 * time.Hour)), held(checks.VersionOperatorDown), nil},
		{"their look-alikes", harmless, labels{"replace-ready": "true"}, nil},
		{"no KubeAPIServer", noOperator, labels{"upgrade-ready": "unknown", "patch-ready": "unknown", "replace-ready": "true"}, []string{"AdmissionWebhooks"}},
		{"a third member that is a learner", offeredBoth().WithVoters(2), labels{"replace-ready": "false"}, []string{"learner"}},
		{"a fourth", fourth, labels{"replace-ready": "true"}, nil},
	})
}
