package spread

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// ErrZoneConflict is wrapped by the error that [PinToZone] returns for a pod that rules the zone out.
var ErrZoneConflict = errors.New("zone conflict")

// PinOptions tell [PinToZone] about the pod's surroundings. The zero value suits most clusters.
type PinOptions struct {
	// BetaLabel also admits nodes whose only zone label is failure-domain.beta.kubernetes.io/zone.
	// It doubles the number of node selector terms.
	BetaLabel bool
	// Namespace is where the pod will run. If it is given, anti-affinity that is aimed only at other
	// namespaces is kept, since their pods may well be in other zones.
	Namespace *corev1.Namespace
	// Topology says which topology keys stand for zones. Without it, those are the beta zone label
	// and the keys of the form topology.*/zone.
	Topology Topology
	// SelectsZone says that a node of the zone is known to match the pod's own selection, so that there
	// is no conflict whatever the selection seems to say. A node passes NotIn on a label that it lacks.
	SelectsZone bool
}

// PinToZone restricts a pod to the nodes of one zone, on top of its own node selection.
//
// Zone spread and zone anti-affinity that one zone cannot satisfy are relaxed to per-host, and each
// such change is described in the returned warnings. If the pod's own selection excludes the zone,
// the error wraps [ErrZoneConflict]. On any error the spec is unchanged.
func PinToZone(spec *corev1.PodSpec, zone string, options PinOptions) (warnings []string, err error) {
	if zone == "" {
		return nil, errors.New("the zone is empty")
	}
	if problems := validation.IsValidLabelValue(zone); len(problems) > 0 {
		return nil, fmt.Errorf("zone %.80q is not a label value: %s", zone, strings.Join(problems, "; "))
	}
	if demand := conflictingDemand(spec, zone); demand != "" && !options.SelectsZone {
		return nil, fmt.Errorf("%w: the pod demands %s but is pinned to zone %q", ErrZoneConflict, demand, zone)
	}
	requireZone(spec, zone, options.BetaLabel)
	return append(relaxSpread(spec, zone, options.Topology), relaxAntiAffinity(spec, zone, options)...), nil
}

// requireZone adds the zone to every term: terms are ORed, so a term of its own would widen the choice.
func requireZone(spec *corev1.PodSpec, zone string, betaLabel bool) {
	inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
	inBetaZone := []corev1.NodeSelectorRequirement{
		// Where a node has both labels, the beta one does not count.
		{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpDoesNotExist},
		{Key: corev1.LabelFailureDomainBetaZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}},
	}

	required := requiredNodes(spec)
	unrestricted := required == nil
	if unrestricted {
		required = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
		allocated(&allocated(&spec.Affinity).NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution = required
	}
	var betaTerms []corev1.NodeSelectorTerm
	for i, term := range required.NodeSelectorTerms {
		// A user's empty term matches no node; with the zone added it would match all of the zone's.
		if isEmpty(term) && !unrestricted || hasAll(term, inZone) || hasAll(term, inBetaZone...) {
			continue
		}
		required.NodeSelectorTerms[i] = narrowed(term, inZone)
		if betaLabel {
			betaTerms = append(betaTerms, narrowed(term, inBetaZone...))
		}
	}
	required.NodeSelectorTerms = append(required.NodeSelectorTerms, betaTerms...)
}

func isEmpty(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions) == 0 && len(term.MatchFields) == 0
}

func hasAll(term corev1.NodeSelectorTerm, wanted ...corev1.NodeSelectorRequirement) bool {
	for _, want := range wanted {
		if !slices.ContainsFunc(term.MatchExpressions, func(have corev1.NodeSelectorRequirement) bool {
			return have.Key == want.Key && have.Operator == want.Operator && slices.Equal(have.Values, want.Values)
		}) {
			return false
		}
	}
	return true
}

func narrowed(term corev1.NodeSelectorTerm, extra ...corev1.NodeSelectorRequirement) corev1.NodeSelectorTerm {
	term.MatchExpressions = slices.Concat(term.MatchExpressions, extra)
	return *term.DeepCopy()
}

var nodeZoneLabels = []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone}

// conflictingDemand describes the part of the pod's node selection that excludes the zone, if any.
func conflictingDemand(spec *corev1.PodSpec, zone string) string {
	for _, key := range nodeZoneLabels {
		if value, set := spec.NodeSelector[key]; set && value != zone {
			return fmt.Sprintf("zone %q", value)
		}
	}
	required := requiredNodes(spec)
	if required == nil {
		return ""
	}
	var demands []string
	for _, term := range required.NodeSelectorTerms {
		if isEmpty(term) {
			continue
		}
		demand := termDemand(term, zone)
		if demand == "" {
			return ""
		}
		demands = append(demands, demand)
	}
	return strings.Join(slices.Compact(demands), " or ")
}

func termDemand(term corev1.NodeSelectorTerm, zone string) string {
	for _, requirement := range term.MatchExpressions {
		if !slices.Contains(nodeZoneLabels, requirement.Key) {
			continue
		}
		listed, zones := slices.Contains(requirement.Values, zone), strings.Join(requirement.Values, `" or "`)
		switch {
		case requirement.Operator == corev1.NodeSelectorOpIn && !listed:
			return `zone "` + zones + `"`
		case requirement.Operator == corev1.NodeSelectorOpNotIn && listed:
			return `a zone other than "` + zones + `"`
		}
	}
	return ""
}
