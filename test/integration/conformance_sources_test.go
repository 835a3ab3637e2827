package integration

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
)

func TestSimulatorServesTheOptionalSourcesAsARealAPIServerDoes(t *testing.T) {
	objects := fixture.ThreeZone().RealSized(2).InUse(12, 4).Rolling("worker").WithOperator("dns", "Degraded", "True", "NoPods").
		WithGate("ack-4.18-other", "?").WithBudget("shop", "workload-1", 1, 0, time.Now().Add(-time.Hour)).
		WithPod("shop", "a", "workload-1", "worker-0").WithAPI("old.v1beta1.example.com", "1.32", "alice")
	scene, server := setUp(t, objects)
	wantAnswers, wantCauses := askForOptionalSources(t, server.AdminKubeconfig())
	answers, causes := askForOptionalSources(t, scene.Simulate(objects).Kubeconfig())
	if diff := cmp.Diff(wantAnswers, answers); diff != "" || len(answers) < 20 {
		t.Errorf("%d answers (-real +simulated):\n%s", len(answers), diff)
	}
	if diff := cmp.Diff(wantCauses, causes); diff != "" || len(causes) != 5 {
		t.Errorf("the agent finds %d causes (-real +simulated):\n%s", len(causes), diff)
	}
}

// askForOptionalSources makes each kind of request that the agent does, and then has the agent read the cluster.
func askForOptionalSources(t *testing.T, kubeconfig []byte) (answers []string, causes []readiness.Cause) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	must(t, err)
	config.QPS = -1
	client := kubernetes.NewForConfigOrDie(config).RESTClient()

	// A budget's last cell is its age.
	const cells = 4
	for _, resource := range []simulator.Resource{simulator.Budgets, simulator.APIs} {
		for next, first := "", true; first || next != ""; first = false {
			body, err := client.Get().AbsPath(string(resource)).SetHeader("Accept", tableType).
				Param("includeObject", "None").Param("limit", "4").Param("continue", next).DoRaw(t.Context())
			must(t, err)
			var table metav1.Table
			must(t, json.Unmarshal(body, &table))
			for _, column := range table.ColumnDefinitions {
				answers = append(answers, column.Name)
			}
			for _, row := range table.Rows {
				answers = append(answers, fmt.Sprintf("%#v with object %q", row.Cells[:cells], row.Object.Raw))
			}
			next = table.Continue
		}
	}
	for _, path := range []string{
		string(simulator.Budgets) + "?fieldSelector=metadata.name%3Dworkload-1", string(simulator.Pools), string(simulator.ServerVersion),
		"/api/v1/namespaces/shop/pods?labelSelector=app%3Dworkload-1", "/api/v1/namespaces/other/pods", "/api/v1/pods?labelSelector=none",
		"/api/v1/pods?fieldSelector=spec.nodeName%3Dworker-0", "/api/v1/pods?fieldSelector=spec.nodeName%3Dworker-1",
		string(simulator.APIs) + "/old.v1beta1.example.com", string(simulator.APIs) + "/missing",
		"/api/v1/namespaces/openshift-config/configmaps/admin-acks", "/api/v1/namespaces/openshift-config/configmaps/admin-gates",
	} {
		// An error's status has a body too, whose code is compared.
		body, _ := client.Get().RequestURI(path).DoRaw(t.Context())
		type name struct{ Namespace, Name string }
		var answer struct {
			Kind, Major string
			Code        int
			Metadata    name
			Items       []struct{ Metadata name }
		}
		must(t, json.Unmarshal(body, &answer))
		answers = append(answers, fmt.Sprintf("%s: %+v", path, answer))
	}

	report, err := observe.Inspect(t.Context(), config)
	must(t, err)
	for _, cause := range report.Readiness.Causes {
		cause.Since = time.Time{} // Where the spoke gives no time, it is that of the read.
		causes = append(causes, cause)
	}
	return answers, causes
}
