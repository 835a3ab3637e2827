package account

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "write the enroller's admission policy from the sources' rights")

func TestTheSampleIsThePermissionThatEnrollMakes(t *testing.T) {
	documents := strings.Split(read(t, "config/samples/managed-serviceaccount.yaml"), "\n---\n")
	var sample struct{ Spec json.RawMessage }
	var got Permission
	if err := yaml.Unmarshal([]byte(documents[1]), &sample); err != nil {
		t.Fatal(err)
	}
	if err := yaml.UnmarshalStrict(sample.Spec, &got); err != nil {
		t.Fatalf("PermissionFor lacks a part of the sample: %v", err)
	}
	if diff := cmp.Diff(PermissionFor(Name), got, inAnyOrder); diff != "" {
		t.Errorf("(-enroll +sample):\n%s", diff)
	}
}

// The permission is the last thing in the policy's file.
func TestThePolicyAdmitsThePermissionThatEnrollMakes(t *testing.T) {
	const path, start = "config/components/enroller/policy.yaml", "    - name: permission\n      expression: |-\n"
	encoded, err := json.Marshal(PermissionFor(Name))
	if err != nil {
		t.Fatal(err)
	}
	policy := read(t, path)
	head, _, _ := strings.Cut(policy, start)
	want := head + start + "        " + celLiteral(encoded, "\n        ") + "\n"
	if *update {
		if err := os.WriteFile("../../"+path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, policy); diff != "" {
		t.Errorf("run: go test ./spoke/account -update\n(-enroll +%s):\n%s", path, diff)
	}
}

// celLiteral writes JSON as CEL, in which the values of a map must be of one type or else be marked dyn.
func celLiteral(value json.RawMessage, newLine string) string {
	var rule map[string][]string
	var object map[string]json.RawMessage
	var list []json.RawMessage
	var items []string
	inner := newLine + "  "
	switch {
	case json.Unmarshal(value, &rule) == nil:
	case json.Unmarshal(value, &object) == nil:
		for _, key := range slices.Sorted(maps.Keys(object)) {
			items = append(items, fmt.Sprintf("%q: dyn(%s)", key, celLiteral(object[key], inner)))
		}
		return "{" + inner + strings.Join(items, ","+inner) + newLine + "}"
	case json.Unmarshal(value, &list) == nil:
		for _, item := range list {
			items = append(items, celLiteral(item, inner))
		}
		return "[" + inner + strings.Join(items, ","+inner) + newLine + "]"
	}
	return string(value)
}
