package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// Each overlay gets an empty API server, so that nothing is left over from another.
func TestApplyingEachOverlay(t *testing.T) {
	for overlay, want := range map[string]struct {
		deployments int
		mirrors     bool
	}{"hub": {2, false}, "hub-ocm": {2, true}, "hub-sharded": {3, false}, "default-ocm": {2, true}} {
		t.Run(overlay, func(t *testing.T) {
			server, err := controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.HiveCRDs, controlplane.OCMCRDs}})
			must(t, err)
			t.Cleanup(func() { must(t, server.Stop()) })
			folder := program.InRepo("config", overlay)
			kubectl(t, server, "apply", "--warnings-as-errors", "-k", folder)
			if again := kubectl(t, server, "apply", "-k", folder); strings.Count(again, "unchanged\n") != strings.Count(again, "\n") {
				t.Errorf("applying it again changed something:\n%s", again)
			}
			installed := &testbed.Hub{ControlPlane: server}
			installed.AgentKubeconfig, err = server.ServiceAccountKubeconfig(t.Context(), testbed.AgentNamespace, testbed.AgentAccount)
			must(t, err)

			var deployments appsv1.DeploymentList
			must(t, server.Client.List(t.Context(), &deployments, client.InNamespace(testbed.AgentNamespace)))
			if len(deployments.Items) != want.deployments {
				t.Fatalf("%d Deployments, want %d", len(deployments.Items), want.deployments)
			}
			for _, deployment := range deployments.Items {
				runPod(t, installed, deployment.Spec.Template)
			}
			expectAFleetToBeLabelled(t, installed, want.mirrors)

			// No controller runs here to finish deleting the namespace.
			kubectl(t, server, "delete", "--wait=false", "-k", folder)
			if left := kubectl(t, server, "get", "clusterroles,clusterrolebindings,deployments,cronjobs,validatingadmissionpolicies,validatingadmissionpolicybindings", "-A", "-o", "name"); strings.Contains(left, "spokewatch") {
				t.Errorf("deleting it left something behind:\n%s", left)
			}
		})
	}
}

// overlayOf writes a user's overlay beside a copy of the shipped ones.
func overlayOf(t *testing.T, kustomization string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(program.InRepo("config"))))
	mine := filepath.Join(dir, "mine")
	must(t, os.Mkdir(mine, 0o700))
	must(t, os.WriteFile(filepath.Join(mine, "kustomization.yaml"), []byte(kustomization), 0o600))
	return mine
}

func TestThePoliciesFollowTheNamespace(t *testing.T) {
	wait.Slow(t, "starts an API server of its own")
	server, err := controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.HiveCRDs}})
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	kubectl(t, server, "apply", "--warnings-as-errors", "-k", overlayOf(t, "resources: [../default]\nnamespace: elsewhere\n"))
	must(t, server.Client.Create(t.Context(), fixture.ClusterDeployment("default", "one")))
	secret := filepath.Join(t.TempDir(), "secret.yaml")
	must(t, os.WriteFile(secret, []byte("apiVersion: v1\nkind: Secret\nmetadata: {name: spokewatch-reader}\ntype: example.com/other\n"), 0o600))
	relabel := []string{"label", "clusterdeployment", "one", "env=prod"}
	for account, command := range map[string][]string{"hub": relabel, "watchdog": relabel, "enroller": {"apply", "--server-side", "-f", secret}} {
		wait.Eventually(t, func() error {
			output, _ := server.Kubectl(t.Context(), append(command, "--dry-run=server", "--as=system:serviceaccount:elsewhere:spokewatch-"+account)...)
			if !strings.Contains(output, "ValidatingAdmissionPolicy") {
				return fmt.Errorf("no policy refused the %s: %s", account, output)
			}
			return nil
		})
	}
}

func TestTheComponentsFitTheShardedOverlay(t *testing.T) {
	mine := overlayOf(t, `resources: [../hub-sharded]
components: [../components/credentials-secret, ../components/enroller, ../components/mirror, ../components/managed-clusters,
  ../components/cluster-proxy, ../components/no-policy]
`)
	rendered := kubectl(t, hub.ControlPlane, "kustomize", mine)
	for text, want := range map[string]int{
		"kind: Deployment\n": 3, "- --credentials-secret=": 2, "- --mirror-managed-clusters\n": 2, "- --managed-clusters\n": 2,
		"resourceNames:": 4, "- managedclusters\n": 4, "ValidatingAdmissionPolicy": 0, "kind: CronJob\n": 1,
		"- --cluster-proxy=": 2, "name: openshift-service-ca.crt\n": 2, "topologyKey: kubernetes.io/hostname\n": 2,
	} {
		if got := strings.Count(rendered, text); got != want {
			t.Errorf("%q is there %d times, want %d", text, got, want)
		}
	}
}

// runPod stands in for a kubelet: it has the pod admitted, and runs the binary with its arguments and its account's rights.
func runPod(t *testing.T, server *testbed.Hub, template corev1.PodTemplateSpec) {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: testbed.AgentNamespace, Name: "agent"}, Spec: template.Spec}
	must(t, server.Client.Create(t.Context(), pod, client.DryRunAll))
	args := template.Spec.Containers[0].Args
	account := "spokewatch-" + args[0]
	var service corev1.Service
	must(t, server.Client.Get(t.Context(), client.ObjectKey{Namespace: testbed.AgentNamespace, Name: account + "-metrics"}, &service))
	if !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(template.Labels)) || template.Spec.ServiceAccountName != account {
		t.Fatalf("the pod lacks the Service or the account of its command: %+v", template)
	}
	flags := slices.DeleteFunc(slices.Clone(args[1:]), func(arg string) bool { return strings.Contains(arg, "-bind-address=") })
	var agent *testbed.Agent
	var err error
	if account == testbed.WatchdogAccount {
		agent, err = server.StartWatchdog(t.Context(), flags...)
	} else {
		agent, err = server.StartAgent(append(flags, "--leader-election-namespace", testbed.AgentNamespace))
	}
	must(t, err)
	t.Cleanup(agent.Kill)
}

func expectAFleetToBeLabelled(t *testing.T, server *testbed.Hub, mirrors bool) {
	t.Helper()
	kubeconfig := server.NewScene(t).Simulate(fixture.ThreeZone()).Kubeconfig()
	// Enough for both shards to own some.
	var objects []client.Object
	for i := range 6 {
		name := fmt.Sprint("cluster-", i)
		must(t, server.Register(t.Context(), fixture.ClusterDeployment(name, name), kubeconfig))
		reader := fixture.KubeconfigSecret(name, name, kubeconfig)
		reader.Name = "spokewatch-reader"
		must(t, server.Client.Create(t.Context(), reader))
		objects = append(objects, &hivev1.ClusterDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: name, Name: name}})
		if mirrors {
			objects = append(objects, addManagedCluster(t, server, name))
		}
	}
	for _, object := range objects {
		awaitLabels(t, server, object, testbed.Labels{"state": "current", "upgradeable": "true"})
	}
}

func addManagedCluster(t *testing.T, server *testbed.Hub, name string) *clusterv1.ManagedCluster {
	t.Helper()
	managed := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name}}
	must(t, server.Client.Create(t.Context(), managed))
	return managed
}

func awaitLabels(t *testing.T, server *testbed.Hub, object client.Object, want testbed.Labels) {
	t.Helper()
	wait.Eventually(t, func() error {
		must(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		return testbed.LabelsOf(object.GetLabels()).Check(want)
	})
}

func TestTheSamplePlacementChoosesOnlyClustersThatAreReady(t *testing.T) {
	sample := program.InRepo("config", "samples", "placement.yaml")
	kubectl(t, hub.ControlPlane, "apply", "--validate=strict", "--warnings-as-errors", "-f", sample)
	var placement clusterv1beta1.Placement
	must(t, yaml.Unmarshal([]byte(kubectl(t, hub.ControlPlane, "get", "-f", sample, "-o", "yaml")), &placement))
	if len(placement.Spec.Predicates) != 1 {
		t.Fatalf("%d predicates, want 1, since they are ORed", len(placement.Spec.Predicates))
	}
	selector, err := metav1.LabelSelectorAsSelector(&placement.Spec.Predicates[0].RequiredClusterSelector.LabelSelector)
	must(t, err)

	scene := hub.NewScene(t)
	scene.Agent("--mirror-managed-clusters")
	spoke := scene.Simulate(fixture.ThreeZone())
	scene.Add(scene.Namespace, spoke.Kubeconfig())
	managed := addManagedCluster(t, hub, scene.Namespace)
	expect := func(want testbed.Labels, chosen bool) {
		t.Helper()
		if awaitLabels(t, hub, managed, want); selector.Matches(labels.Set(managed.Labels)) != chosen {
			t.Errorf("in state %s, want chosen=%t for %v", managed.Labels[wellknown.LabelState], chosen, managed.Labels)
		}
	}
	spoke.Set(fixture.ThreeZone().Blocked("AdminAckRequired", "Acknowledge."))
	expect(testbed.Labels{"state": "current", "upgradeable": "false"}, false)
	spoke.Set(fixture.ThreeZone().PoolDegraded("worker"))
	expect(testbed.Labels{"upgradeable": "true", "cause/PoolDegraded": "act"}, false)
	spoke.Set(fixture.ThreeZone())
	expect(testbed.Labels{"upgrade-ready": "true"}, true)
	must(t, spoke.SetNetwork(simulator.Refuse))
	expect(testbed.Labels{"state": "unreachable", "upgradeable": "true"}, false)
}
