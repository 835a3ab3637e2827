package spread_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/spread"
)

func TestUnscopedRules(t *testing.T) {
	type term = corev1.PodAffinityTerm
	shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
	web, front := selecting("app", "web"), selecting("tier", "front")
	shared, soft := hard(zoneKey), hard(hostKey)
	shared.LabelSelector, soft.LabelSelector, soft.WhenUnsatisfiable = front, front, corev1.ScheduleAnyway
	tests := map[string]struct {
		spec corev1.PodSpec
		want string
	}{
		"gets scoped":          {avoiding(term{LabelSelector: web}), ""},
		"a wider selector":     {avoiding(term{LabelSelector: web}, term{LabelSelector: front}), "term 1 may be aimed at other workloads too, since it does not select on app"},
		"wider, but per hash":  {avoiding(term{LabelSelector: front, MatchLabelKeys: []string{hashKey}}), ""},
		"a stamp":              {avoiding(term{LabelSelector: selecting(spread.LabelTemplateHash, "123")}), ""},
		"any hash":             {avoiding(term{LabelSelector: matching(hashKey, metav1.LabelSelectorOpExists)}), "has a condition of its own on pod-template-hash"},
		"another workload":     {avoiding(term{LabelSelector: selecting("app", "db")}), ""},
		"no selector":          {avoiding(term{}), ""},
		"other tiers":          {avoiding(term{LabelSelector: selecting(), MismatchLabelKeys: []string{"tier"}}), ""},
		"other revisions":      {avoiding(term{LabelSelector: web, MismatchLabelKeys: []string{hashKey}}), "is aimed at other revisions"},
		"all namespaces":       {avoiding(term{LabelSelector: web, NamespaceSelector: selecting()}), "is aimed at other namespaces too"},
		"another namespace":    {avoiding(term{LabelSelector: web, Namespaces: []string{"bank"}}), ""},
		"a required spread":    {spreading(soft, shared), "topologySpreadConstraints[1] may be aimed at other workloads"},
		"a spread gets scoped": {spreading(hard(zoneKey)), ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			revision := webRevision()
			revision.PodLabels[spread.LabelTemplateHash] = "123"
			got := spread.UnscopedRules(&test.spec, revision, shop)
			if len(got) != min(1, len(test.want)) || !strings.Contains(strings.Join(got, ""), test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
			spread.ScopeToRevision(&test.spec, revision)
			if diff := cmp.Diff(got, spread.UnscopedRules(&test.spec, revision, shop)); diff != "" {
				t.Errorf("after scoping: %s", diff)
			}
		})
	}
}
