package compat

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestEveryDocumentedKeyOfTheCommandsIsPrinted(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	unchecked := f.scene.Simulate(fixture.ThreeZone())
	unchecked.SetFault(simulator.Budgets, simulator.Status(http.StatusForbidden))
	f.clusters["unchecked"] = f.scene.Add("unchecked", unchecked.Kubeconfig())
	f.scene.Agent()
	f.await(t, report.Current)
	f.scene.Add("never-read", nil).Expect(testbed.Labels{"state": "misconfigured"})
	// No agent looks after this cluster, so its report stays broken.
	elsewhere := hub.NewScene(t)
	elsewhere.Add("broken", nil, func(cd *hivev1.ClusterDeployment) { cd.Annotations[wellknown.AnnotationReport] = "{" })
	places := strings.NewReplacer("FLEET", f.scene.Namespace, "ELSEWHERE", elsewhere.Namespace, "SPOKE", f.kubeconfigFile(t, "three-zone"))

	for command, keys := range goldenLists(t, "commands-json.txt") {
		var stderr strings.Builder
		cmd := exec.CommandContext(wait.Context(t), binary(t), append(strings.Fields(places.Replace(command)), "-o=json")...)
		cmd.Env, cmd.Stderr = []string{"KUBECONFIG=" + hub.Kubeconfig, "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}, &stderr
		// A command that answers no also exits with a code.
		output, exit := cmd.Output()
		var answer any
		if err := json.Unmarshal(output, &answer); err != nil {
			t.Errorf("%s: %v, %v\n%s", command, err, exit, &stderr)
			continue
		}
		printed := map[string]bool{}
		addKeys(printed, "", answer)
		for _, key := range keys {
			if !printed[key] {
				t.Errorf("%s does not print %s:\n%.1500s", command, key, output)
			}
		}
	}
}

// addKeys adds the path of each key in a JSON value. The items of a list share their paths.
func addKeys(keys map[string]bool, prefix string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			keys[prefix+key] = true
			addKeys(keys, prefix+key+".", field)
		}
	case []any:
		for _, item := range value {
			addKeys(keys, prefix, item)
		}
	}
}

func TestEveryDocumentedKeyOfTheReportHasAField(t *testing.T) {
	for _, line := range golden(t, "report-json.txt") {
		for path := range strings.FieldsSeq(line) {
			if !hasPath(reflect.TypeFor[report.Report](), strings.Split(path, ".")) {
				t.Errorf("the report has no %s", path)
			}
		}
	}
	if hasPath(reflect.TypeFor[report.Report](), []string{"zones", "noSuchKey"}) {
		t.Error("any key is found, so this test cannot fail")
	}
}

func hasPath(in reflect.Type, path []string) bool {
	for in.Kind() == reflect.Pointer || in.Kind() == reflect.Slice {
		in = in.Elem()
	}
	return len(path) == 0 || in.Kind() == reflect.Struct && slices.ContainsFunc(reflect.VisibleFields(in), func(field reflect.StructField) bool {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return key == path[0] && hasPath(field.Type, path[1:])
	})
}
