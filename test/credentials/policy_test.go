package credentials_test

import (
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

// Every test hub has the policy, so all the other tests show that the agent's real writes pass.
func TestThePolicy(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	theirs := func(meta *metav1.ObjectMeta) {
		meta.Labels = map[string]string{"env": "prod", "spokewatch.io/state": "current", "spokewatch.io/upgrade-ready": "false"}
		meta.Annotations, meta.Finalizers = map[string]string{"note": "theirs"}, []string{"example.com/theirs"}
	}
	deployment := scene.Add("one", nil, func(cd *hivev1.ClusterDeployment) { theirs(&cd.ObjectMeta) }).Get()
	bareDeployment := scene.Add("bare", nil).Get()
	managed := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: scene.Namespace}}
	theirs(&managed.ObjectMeta)
	must(t, hub.Client.Create(t.Context(), managed))

	agent := clientOf(t, hub.ControlPlane, kubeconfigOf(t, hub.ControlPlane, testbed.AgentNamespace, testbed.AgentAccount))
	watchdog := clientOf(t, hub.ControlPlane, kubeconfigOf(t, hub.ControlPlane, testbed.AgentNamespace, testbed.WatchdogAccount))
	try := func(as client.Client, object client.Object, patch string) error {
		return as.Patch(t.Context(), object.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, []byte(patch)), client.DryRunAll)
	}
	const spec = `{"spec":{"powerState":"Hibernating","hubAcceptsClient":true}}`
	awaitError(t, func(err error) bool { return err != nil && strings.Contains(err.Error(), "the spec") }, func() error { return try(agent, deployment, spec) })

	label := func(pairs string) string { return `{"metadata":{"labels":{` + pairs + `}}}` }
	annotation := func(pairs string) string { return `{"metadata":{"annotations":{` + pairs + `}}}` }
	const onlyStale = "may only mark a cluster stale"
	// An empty refusal means that the patch passes.
	for _, test := range []struct{ patch, agentRefusal, watchdogRefusal string }{
		{spec, "the spec", "the spec"},
		{`{"metadata":{"finalizers":null}}`, "finalizers", "finalizers"},
		{`{"metadata":{"finalizers":["example.com/theirs","example.com/more"]}}`, "finalizers", "finalizers"},
		{`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Namespace","name":"gone","uid":"1"}]}}`, "ownerReferences", "ownerReferences"},
		{label(`"env":"test"`), "label env", "label env"},
		{label(`"env":null`), "label env", "label env"},
		{`{"metadata":{"labels":null}}`, "label env", "label env"},
		{label(`"spokewatch.io/state":"stale","new":""`), "label new", "label new"},
		{label(`"notspokewatch.io/state":"x"`), "label notspokewatch.io/state", "label notspokewatch.io/state"},
		{annotation(`"note":null`), "annotation note", "annotation note"},
		{annotation(`"hive.openshift.io/reconcile-pause":"true"`), "reconcile-pause", "reconcile-pause"},
		{annotation(`"spokewatch.io/accept":"DrainBlocked"`), "spokewatch.io/accept", "spokewatch.io/accept"},
		{label(`"spokewatch.io/upgrade-ready":"true"`), "", onlyStale},
		{label(`"spokewatch.io/state":null`), "", onlyStale},
		{label(`"zone.spokewatch.io/a":"quorum","zone-id.spokewatch.io/a":"quorum","cause.spokewatch.io/Failing":"act"`), "", onlyStale},
		{label(`"hive.openshift.io/minor-version-upgrade-unavailable":"true"`), "", onlyStale},
		{annotation(`"spokewatch.io/resynced":"1","hive.openshift.io/minor-version-upgrade-unavailable":"why"`), "", onlyStale},
		{label(`"spokewatch.io/state":"stale","spokewatch.io/upgrade-ready":"unknown"`), "", ""},
		{annotation(`"spokewatch.io/report":"{}"`), "", ""},
	} {
		for _, object := range []client.Object{deployment, managed} {
			for who, as := range map[string]struct {
				client  client.Client
				refusal string
			}{"agent": {agent, test.agentRefusal}, "watchdog": {watchdog, test.watchdogRefusal}, "administrator": {hub.Client, ""}} {
				err := try(as.client, object, test.patch)
				if as.refusal == "" && err != nil || as.refusal != "" && (!apierrors.IsForbidden(err) || !strings.Contains(err.Error(), as.refusal)) {
					t.Errorf("the %s's %s on a %T: got %v, want refusal %q", who, test.patch, object, err, as.refusal)
				}
			}
		}
	}
	must(t, try(agent, bareDeployment, label(`"spokewatch.io/state":"current"`)))
}
