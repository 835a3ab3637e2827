package spread_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spokewatch/spokewatch/pkg/spread"
)

func withHash(selector *metav1.LabelSelector) *metav1.LabelSelector {
	selector = selector.DeepCopy()
	selector.MatchLabels = labels.Merge(selector.MatchLabels, labels.Set{hashKey: "abc"})
	return selector
}

func TestScopeNarrowsOnlyRulesAimedAtTheWorkload(t *testing.T) {
	web := selecting("app", "web")
	tests := map[string]struct {
		workload, rule *metav1.LabelSelector
		matchLabelKeys []string
		narrowed       bool
	}{
		"the same selector":            {web, web, nil, true},
		"the same as an expression":    {web, matching("app", metav1.LabelSelectorOpIn, "web"), nil, true},
		"a stricter selector":          {web, selecting("app", "web", "tier", "front"), nil, true},
		"by way of matchLabelKeys":     {web, selecting(), []string{"app"}, true},
		"other matchLabelKeys":         {web, web, []string{"tier"}, true},
		"workload with In":             {matching("app", metav1.LabelSelectorOpIn, "web", "www"), web, nil, true},
		"workload with Exists":         {matching("app", metav1.LabelSelectorOpExists), web, nil, true},
		"workload with NotIn":          {matching("app", metav1.LabelSelectorOpNotIn, "db"), web, nil, true},
		"workload with DoesNotExist":   {matching("canary", metav1.LabelSelectorOpDoesNotExist), web, nil, false},
		"another workload":             {web, selecting("app", "db"), nil, false},
		"two workloads":                {web, matching("app", metav1.LabelSelectorOpIn, "web", "db"), nil, false},
		"a shared label":               {web, selecting("tier", "front"), nil, false},
		"part of the selector":         {selecting("app", "web", "tier", "front"), web, nil, false},
		"every pod":                    {web, selecting(), nil, false},
		"no pod":                       {web, nil, nil, false},
		"hash in matchLabelKeys":       {web, web, []string{hashKey}, false},
		"hash in the selector":         {web, selecting("app", "web", hashKey, "abc"), nil, false},
		"a selector that is not valid": {web, matching("app", "Near", "web"), nil, false},
		"no workload selector":         {nil, web, nil, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			allKindsOfRule := func(selector *metav1.LabelSelector) corev1.PodSpec {
				term := corev1.PodAffinityTerm{TopologyKey: zoneKey, LabelSelector: selector, MatchLabelKeys: test.matchLabelKeys}
				spec := avoiding(term)
				spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.WeightedPodAffinityTerm{{Weight: 1, PodAffinityTerm: term}}
				spec.TopologySpreadConstraints = []constraint{{TopologyKey: hostKey, LabelSelector: selector, MatchLabelKeys: test.matchLabelKeys}}
				// Attraction is never narrowed: the first pod of a revision would lose its peers.
				spec.Affinity.PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: web.DeepCopy()}}}
				return spec
			}
			want := allKindsOfRule(test.rule.DeepCopy())
			if test.narrowed {
				want = allKindsOfRule(withHash(test.rule))
			}
			spec, revision := allKindsOfRule(test.rule), webRevision()
			revision.Selector = test.workload
			spread.ScopeToRevision(&spec, revision)
			if diff := cmp.Diff(want, spec); diff != "" {
				t.Error(diff)
			}
		})
	}
	if diff := cmp.Diff(selecting("app", "web"), web); diff != "" {
		t.Errorf("a selector that the spec shared with its workload changed: %s", diff)
	}
}

func TestScopeJudgesTheReachOfAntiAffinity(t *testing.T) {
	tests := map[string]struct {
		term     corev1.PodAffinityTerm
		narrowed bool
	}{
		"own namespace by name":     {corev1.PodAffinityTerm{Namespaces: []string{"shop"}}, true},
		"own namespace by selector": {corev1.PodAffinityTerm{NamespaceSelector: selecting(corev1.LabelMetadataName, "shop")}, true},
		"two namespaces":            {corev1.PodAffinityTerm{Namespaces: []string{"shop", "bank"}}, false},
		"all namespaces":            {corev1.PodAffinityTerm{NamespaceSelector: selecting()}, false},
		"other revisions":           {corev1.PodAffinityTerm{MismatchLabelKeys: []string{hashKey}}, false},
		"other tiers":               {corev1.PodAffinityTerm{MismatchLabelKeys: []string{"tier"}}, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			test.term.LabelSelector = selecting("app", "web")
			spec := avoiding(test.term)
			spread.ScopeToRevision(&spec, webRevision())
			if test.narrowed {
				test.term.LabelSelector = withHash(test.term.LabelSelector)
			}
			if diff := cmp.Diff(avoiding(test.term), spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEnsureSpread(t *testing.T) {
	added := func(key string) constraint {
		return constraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: selecting("app", "web", hashKey, "abc")}
	}
	together := corev1.PodSpec{Affinity: &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{PodAffinityTerm: corev1.PodAffinityTerm{TopologyKey: zoneKey}}},
	}}}
	tests := map[string]struct {
		spec corev1.PodSpec
		keys []string
		want []constraint
	}{
		"no rule":            {want: []constraint{added(zoneKey)}},
		"chosen keys":        {keys: []string{betaKey, hostKey}, want: []constraint{added(betaKey), added(hostKey)}},
		"only a host rule":   {spec: spreading(hard(hostKey)), keys: []string{zoneKey, hostKey}, want: []constraint{hard(hostKey), added(zoneKey)}},
		"a zone constraint":  {spec: spreading(hard(betaKey)), want: []constraint{hard(betaKey)}},
		"zone anti-affinity": {spec: avoiding(corev1.PodAffinityTerm{TopologyKey: zoneKey})},
		"zone affinity":      {spec: together},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			spread.EnsureSpread(&test.spec, webRevision(), test.keys...)
			if diff := cmp.Diff(test.want, test.spec.TopologySpreadConstraints); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPodWithoutARevisionIsLeftAlone(t *testing.T) {
	spec, revision := spreading(hard(hostKey)), webRevision()
	delete(revision.PodLabels, hashKey)
	spread.ScopeToRevision(&spec, revision)
	spread.EnsureSpread(&spec, revision)
	if diff := cmp.Diff(spreading(hard(hostKey)), spec); diff != "" {
		t.Error(diff)
	}
}
