package spread_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/spread"
)

func TestPinAddsTheZoneToEveryTerm(t *testing.T) {
	inA := in(zoneKey, "a")
	byName := []requirement{in("metadata.name", "node-1")}
	tests := map[string]struct {
		spec, want corev1.PodSpec
		options    spread.PinOptions
	}{
		"no affinity": {want: requiring(term(inA))},
		"two terms": {
			spec: requiring(term(in("disk", "ssd")), term(in("gpu", "yes"))),
			want: requiring(term(in("disk", "ssd"), inA), term(in("gpu", "yes"), inA)),
		},
		"a wider choice of zones": {spec: requiring(term(in(zoneKey, "a", "b"))), want: requiring(term(in(zoneKey, "a", "b"), inA))},
		"one term for another zone": {
			spec: requiring(term(in(zoneKey, "b")), term(inA)),
			want: requiring(term(in(zoneKey, "b"), inA), term(inA)),
		},
		"an empty term still matches nothing": {spec: requiring(term(), term(in("disk", "ssd"))), want: requiring(term(), term(in("disk", "ssd"), inA))},
		"no terms stay invalid":               {spec: requiring(), want: requiring()},
		"matchFields": {
			spec: requiring(corev1.NodeSelectorTerm{MatchFields: byName}),
			want: requiring(corev1.NodeSelectorTerm{MatchFields: byName, MatchExpressions: []requirement{inA}}),
		},
		"beta label": {
			spec:    requiring(term(in("disk", "ssd"))),
			options: spread.PinOptions{BetaLabel: true},
			want: requiring(term(in("disk", "ssd"), inA),
				term(in("disk", "ssd"), requirement{Key: zoneKey, Operator: corev1.NodeSelectorOpDoesNotExist}, in(betaKey, "a"))),
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if warnings, err := spread.PinToZone(&test.spec, "a", test.options); err != nil || warnings != nil {
				t.Fatalf("got warnings %q and error %v", warnings, err)
			}
			if diff := cmp.Diff(test.want, test.spec); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPinRefuses(t *testing.T) {
	tests := map[string]struct {
		spec       corev1.PodSpec
		zone, want string
		conflict   bool
	}{
		"nodeSelector":      {corev1.PodSpec{NodeSelector: map[string]string{zoneKey: "b"}}, "a", `demands zone "b" but is pinned to zone "a"`, true},
		"beta nodeSelector": {corev1.PodSpec{NodeSelector: map[string]string{betaKey: "b"}}, "a", `demands zone "b" but`, true},
		"every term":        {requiring(term(in(zoneKey, "b", "c")), term(), term(in(betaKey, "d"))), "a", `demands zone "b" or "c" or zone "d" but`, true},
		"NotIn":             {requiring(term(notIn(zoneKey, "a"))), "a", `demands a zone other than "a"`, true},
		"no zone":           {corev1.PodSpec{}, "", "the zone is empty", false},
		"not a label value": {corev1.PodSpec{}, "us east", `zone "us east" is not a label value`, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			spec := test.spec.DeepCopy()
			_, err := spread.PinToZone(spec, test.zone, spread.PinOptions{})
			if err == nil || !strings.Contains(err.Error(), test.want) || errors.Is(err, spread.ErrZoneConflict) != test.conflict {
				t.Errorf("got %v, want %q with conflict=%t", err, test.want, test.conflict)
			}
			if diff := cmp.Diff(&test.spec, spec); diff != "" {
				t.Errorf("the spec changed: %s", diff)
			}
		})
	}
}

func TestPinRelaxesSpreadThatNeedsSeveralZones(t *testing.T) {
	threeZones, allZones, soft, perHost := hard(zoneKey), hard(betaKey), hard(zoneKey), hard(hostKey)
	threeZones.MinDomains = new(int32(3))
	allZones.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore)
	soft.WhenUnsatisfiable, soft.NodeAffinityPolicy = corev1.ScheduleAnyway, allZones.NodeAffinityPolicy
	perHost.NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)

	tests := map[string]struct {
		given, want []constraint
		warnings    int
	}{
		"plain":                  {[]constraint{hard(zoneKey)}, []constraint{hard(zoneKey)}, 0},
		"soft":                   {[]constraint{soft}, []constraint{soft}, 0},
		"minDomains":             {[]constraint{threeZones}, []constraint{perHost}, 1},
		"ignoring node affinity": {[]constraint{allZones}, []constraint{perHost}, 1},
		"already per host":       {[]constraint{threeZones, hard(hostKey)}, []constraint{hard(zoneKey), hard(hostKey)}, 1},
		"both zone keys":         {[]constraint{threeZones, allZones}, []constraint{perHost, hard(betaKey)}, 2},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			spec := spreading(test.given...)
			warnings, err := spread.PinToZone(&spec, "a", spread.PinOptions{})
			if err != nil || len(warnings) != test.warnings {
				t.Errorf("got warnings %q and error %v, want %d warnings", warnings, err, test.warnings)
			}
			if diff := cmp.Diff(test.want, spec.TopologySpreadConstraints); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestPinRelaxesAntiAffinityWithinTheNamespace(t *testing.T) {
	shop := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop", Labels: map[string]string{"team": "red"}}}
	web := selecting("app", "web")
	tests := map[string]struct {
		term    corev1.PodAffinityTerm
		wantKey string
	}{
		"zone":                    {corev1.PodAffinityTerm{TopologyKey: zoneKey, LabelSelector: web}, hostKey},
		"a CSI driver's zone":     {corev1.PodAffinityTerm{TopologyKey: "topology.gke.io/zone", LabelSelector: web}, hostKey},
		"rack":                    {corev1.PodAffinityTerm{TopologyKey: "rack", LabelSelector: web}, "rack"},
		"no selector":             {corev1.PodAffinityTerm{TopologyKey: zoneKey}, zoneKey},
		"another namespace":       {corev1.PodAffinityTerm{TopologyKey: zoneKey, LabelSelector: web, Namespaces: []string{"bank"}}, zoneKey},
		"this and another":        {corev1.PodAffinityTerm{TopologyKey: zoneKey, LabelSelector: web, Namespaces: []string{"bank", "shop"}}, hostKey},
		"selects this namespace":  {corev1.PodAffinityTerm{TopologyKey: zoneKey, LabelSelector: web, NamespaceSelector: selecting("team", "red")}, hostKey},
		"selects other namespace": {corev1.PodAffinityTerm{TopologyKey: zoneKey, LabelSelector: web, NamespaceSelector: selecting("team", "blue")}, zoneKey},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			spec := avoiding(test.term)
			warnings, err := spread.PinToZone(&spec, "a", spread.PinOptions{Namespace: shop})
			got := spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey
			if err != nil || got != test.wantKey || (len(warnings) == 1) != (got != test.term.TopologyKey) {
				t.Errorf("got key %q, warnings %q and error %v; want key %q", got, warnings, err, test.wantKey)
			}
		})
	}
}
