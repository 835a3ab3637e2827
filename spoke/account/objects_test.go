package account

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/spokewatch/spokewatch/internal/observe/source"
)

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// decode fills one object from each document of a file, and refuses unknown fields.
func decode(t *testing.T, path string, objects ...any) {
	t.Helper()
	documents := strings.Split(read(t, path), "\n---\n")
	if len(documents) != len(objects) {
		t.Fatalf("%s has %d objects, want %d", path, len(documents), len(objects))
	}
	for i, document := range documents {
		if err := yaml.UnmarshalStrict([]byte(document), objects[i]); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
}

var inAnyOrder = cmp.Options{
	cmpopts.SortSlices(func(a, b rbacv1.PolicyRule) bool { return a.String() < b.String() }),
	cmpopts.SortSlices(func(a, b string) bool { return a < b }),
}

func TestTheManifestIsWhatEnrollApplies(t *testing.T) {
	var want, got []any
	for _, p := range parts() {
		want, got = append(want, p.object), append(got, reflect.New(reflect.TypeOf(p.object).Elem()).Interface())
	}
	decode(t, "config/reader/account.yaml", got...)
	if diff := cmp.Diff(want, got, inAnyOrder); diff != "" {
		t.Errorf("(-enroll +manifest):\n%s", diff)
	}
}

func TestTheManagedServiceAccountHasTheSameRights(t *testing.T) {
	var account struct {
		metav1.PartialObjectMetadata
		Spec struct {
			Rotation struct{ Validity metav1.Duration }
		}
	}
	var permission struct {
		metav1.PartialObjectMetadata
		Spec struct {
			ClusterRole        struct{ Rules []rbacv1.PolicyRule }
			ClusterRoleBinding struct{ Subject rbacv1.Subject }
		}
	}
	decode(t, "config/samples/managed-serviceaccount.yaml", &account, &permission)
	if diff := cmp.Diff(source.Rights(), permission.Spec.ClusterRole.Rules, inAnyOrder); diff != "" {
		t.Errorf("(-enroll +sample):\n%s", diff)
	}
	want := rbacv1.Subject{APIGroup: account.GroupVersionKind().Group, Kind: account.Kind, Name: Name}
	if got := permission.Spec.ClusterRoleBinding.Subject; got != want || account.Name != Name {
		t.Errorf("the sample binds %v and makes %s, want %v", got, account.Name, want)
	}
	overlay := read(t, "config/components/credentials-secret/kustomization.yaml")
	if !strings.Contains(overlay, "--credentials-secret="+Name+"\n") || !strings.Contains(overlay, "value: ["+Name+"]") {
		t.Errorf("the overlay does not use Secret %s", Name)
	}
}

func TestTheManualListsTheSameRights(t *testing.T) {
	var want, got []string
	for _, rule := range source.Rights() {
		names := rule.NonResourceURLs
		if names == nil {
			names = append([]string{strings.TrimSuffix(rule.Resources[0]+"."+rule.APIGroups[0], ".")}, rule.ResourceNames...)
		}
		want = append(want, fmt.Sprintf("`%s` | %s", strings.Join(names, "` `"), strings.Join(rule.Verbs, ", ")))
	}
	_, section, _ := strings.Cut(read(t, "docs/sources.md"), "## Rights")
	section, _, _ = strings.Cut(section, "\n#")
	for line := range strings.Lines(section) {
		if strings.HasPrefix(line, "| `") {
			got = append(got, strings.Join(strings.Split(line[2:], " | ")[:2], " | "))
		}
	}
	if diff := cmp.Diff(want, got, inAnyOrder); diff != "" {
		t.Errorf("(-enroll +docs/sources.md):\n%s", diff)
	}
}
