package integration

import (
	"net/http"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestWhatAnUpdateWouldWaitOnBesideItsHarmlessLookAlike(t *testing.T) {
	wait.Slow(t, "sets a real spoke up anew for each of its many cases")
	now, hourAgo, held := time.Now(), time.Now().Add(-time.Hour), testbed.HeldBackBy
	rolling := held(checks.PoolUpdating).With(labels{"update-state": "nodes"})
	configured := func(values map[string]string) *fixture.Spoke {
		return offeredBoth().WithMachineConfig("worker-3", map[string]string{"currentConfig": "rendered-worker-1", "desiredConfig": "rendered-worker-1"}).
			WithMachineConfig("worker-3", values)
	}
	asking := func(version string) *fixture.Spoke {
		objects := offeredBoth()
		objects.Version.Spec.DesiredUpdate = &configv1.Update{Version: version}
		return objects
	}
	called := func(user, agent, verb string) *fixture.Spoke {
		objects := offeredBoth().WithAPI("old.v1beta1.example.com", "1.32", user)
		for _, node := range objects.APIs[0].Status.CurrentHour.ByNode {
			node.ByUser[0].UserAgent, node.ByUser[0].ByVerb[0].Verb = agent, verb
		}
		return objects
	}
	const argo = "system:serviceaccount:openshift-gitops:openshift-gitops-argocd-application-controller"
	capped := offeredBoth().WithOperator("operator-lifecycle-manager", "Upgradeable", "False", "IncompatibleOperatorsInstalled")
	capped.Operators[0].Status.Conditions[0].Message = "Blocking:\n- maximum supported OCP version for db/pg.v1 is 4.18"
	checkReadiness(t, []readinessCase{
		{"a worker cordoned for an hour", offeredBoth().CordonedSince(hourAgo, "worker-3"), held(checks.NodeUnavailable), []string{"describe node worker-3"}},
		{"workers that have just been cordoned", offeredBoth().CordonedSince(now, "worker-3").Cordoned("worker-4"), nil, nil},
		{"a worker that the autoscaler deletes", offeredBoth().CordonedSince(hourAgo, "worker-3").Tainted("ToBeDeletedByClusterAutoscaler", now, "worker-3"), nil, nil},
		{"one that it only considers", offeredBoth().CordonedSince(hourAgo, "worker-3").Tainted("DeletionCandidateOfClusterAutoscaler", now, "worker-3"), held(checks.NodeUnavailable), nil},
		{"a full disk, and a fresh cordon", offeredBoth().WithNodeCondition("worker-3", "DiskPressure", hourAgo).CordonedSince(now, "worker-3"), held(checks.NodeUnavailable), []string{"DiskPressure"}},
		{"a master with no network", offeredBoth().WithNodeCondition("master-0", "NetworkUnavailable", now), held(checks.NodeUnavailable), nil},
		{"a node that joins, and one short of memory", offeredBoth().Joining("new", zoneA).WithNodeCondition("new", "NetworkUnavailable", now).
			WithMachineConfig("new", map[string]string{"desiredConfig": "rendered-worker-1"}).WithNodeCondition("worker-3", "MemoryPressure", hourAgo), nil, nil},
		{"a master that its pool drains", offeredBoth().Draining("master", "master-1", now), rolling, []string{"node master-1 (draining since"}},
		{"a new image", configured(map[string]string{"desiredImage": "layered"}), rolling.With(labels{"nodes-behind": ""}), []string{"pool worker"}},
		{"back to the stock image", configured(map[string]string{"currentImage": "layered"}), rolling, nil},
		{"the image that it should have", configured(map[string]string{"currentImage": "layered", "desiredImage": "layered"}), nil, nil},
		{"a failed image build", offeredBoth().WithPoolCondition("worker", "ImageBuildDegraded"), held(checks.PoolDegraded).With(labels{"update-state": "stalled"}), []string{"degraded pool worker"}},
		{"workers that are paused and behind", offeredBoth().Rolling("worker").PoolPaused("worker"), held(checks.PoolPaused).With(labels{"nodes-behind": "true"}), []string{`"pausedPools":["worker"]`}},
		{"a zone that has just gone", offeredBoth().WithWorkers("us-east-1d").NotReady(now, "worker-6"), held(checks.NodeNotReady), nil},
		{"every worker, just now", offeredBoth().NotReady(now, "worker-3", "worker-4", "worker-5"), held(checks.NodeNotReady), nil},
		{"a worker that reboots", offeredBoth().NotReady(now, "worker-3"), nil, nil},
		{"a worker that is dated ahead", offeredBoth().NotReady(now.Add(8*time.Hour), "worker-3"), held(checks.NodeNotReady), nil},
		{"a request", asking("4.19.3"), held(checks.Updating).With(labels{"update-state": "control-plane"}), []string{`"from":"4.18.9","to":"4.19.3"`}},
		{"a request that was met", asking("4.18.9"), nil, nil},
		{"one that was refused", asking("4.19.3").WithCondition("ReleaseAccepted", "False", "RetrievePayload", ""), held(checks.ReleaseRejected).With(labels{"update-state": "rejected"}), nil},
		{"an operator that cannot tell", offeredBoth().WithOperator("dns", "Available", "Unknown", "NoData"), held(checks.OperatorUnhealthy), nil},
		{"a cap from OLM", capped, minorHeldBy(checks.OperatorNotUpgradeable), []string{"for db/pg.v1 is 4.18"}},
		{"a controller manager as system:admin", called("system:admin", "kube-controller-manager/v1.31.2", "watch"), nil, nil},
		{"system:admin", called("system:admin", "oc/4.18.0", "list"), minorHeldBy(checks.RemovedAPIs), nil},
		{"kube-state-metrics", called("system:serviceaccount:openshift-monitoring:kube-state-metrics", "v2.3.0", "watch"), nil, nil},
		{"Argo CD, which reads", called(argo, "", "list"), nil, nil},
		{"Argo CD, which applies", called(argo, "", "patch"), minorHeldBy(checks.RemovedAPIs), nil},
	})
}

// skewed gives every answer the Date of a wrong clock.
type skewed struct {
	http.RoundTripper
	ahead time.Duration
}

func (s skewed) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := s.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Header.Set("Date", time.Now().Add(s.ahead).UTC().Format(http.TimeFormat))
	}
	return response, err
}

func TestAgesGoByTheSpokesClock(t *testing.T) {
	_, spoke := setUp(t, offeredBoth())
	for _, ahead := range []time.Duration{8 * time.Hour, -8 * time.Hour} {
		now := time.Now().Add(ahead)
		old := now.Add(-6 * time.Minute)
		spoke.set(t, offeredBoth().WithWorkers(zoneA, zoneB).NotReady(now, "worker-3").NotReady(old, "worker-4").CordonedSince(now, "worker-5").CordonedSince(old, "worker-6"))
		config := rest.CopyConfig(spoke.Config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return skewed{next, ahead} })
		result, err := observe.Inspect(t.Context(), config)
		must(t, err)
		var got []string
		for _, cause := range result.Readiness.Causes {
			for _, subject := range cause.Subjects {
				got = append(got, string(cause.Name)+":"+subject.Name)
			}
		}
		if want := "NodeNotReady:worker-4 NodeUnavailable:worker-6"; strings.Join(got, " ") != want {
			t.Errorf("with a clock %s ahead: got %v, want %s", ahead, got, want)
		}
	}
}
