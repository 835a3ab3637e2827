package spread

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

func equals(key, value string) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
}

// requirements lists both halves of a selector in one form.
func requirements(selector *metav1.LabelSelector) []metav1.LabelSelectorRequirement {
	if selector == nil {
		return nil
	}
	all := slices.Clone(selector.MatchExpressions)
	for key, value := range selector.MatchLabels {
		all = append(all, equals(key, value))
	}
	return all
}

// impliesAll reports whether all labels that meet the given requirements also meet the wanted ones.
// It errs towards false: each wanted requirement must follow from a single given one.
func impliesAll(given []metav1.LabelSelectorRequirement, wanted ...metav1.LabelSelectorRequirement) bool {
	for _, want := range wanted {
		if !slices.ContainsFunc(given, func(have metav1.LabelSelectorRequirement) bool { return implies(have, want) }) {
			return false
		}
	}
	return true
}

func implies(have, want metav1.LabelSelectorRequirement) bool {
	if have.Key != want.Key {
		return false
	}
	isIn := have.Operator == metav1.LabelSelectorOpIn
	switch want.Operator {
	case metav1.LabelSelectorOpIn:
		return isIn && sets.New(want.Values...).HasAll(have.Values...)
	case metav1.LabelSelectorOpNotIn:
		return have.Operator == metav1.LabelSelectorOpDoesNotExist ||
			isIn && !sets.New(want.Values...).HasAny(have.Values...) ||
			have.Operator == metav1.LabelSelectorOpNotIn && sets.New(have.Values...).HasAll(want.Values...)
	case metav1.LabelSelectorOpExists:
		return isIn || have.Operator == metav1.LabelSelectorOpExists
	default:
		return have.Operator == want.Operator
	}
}
