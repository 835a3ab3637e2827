package eviction

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Budgets are all of a cluster's, arranged so that a pod need not be tried against each.
type Budgets struct {
	// All is in the order of namespace and name.
	All []*Budget
	// filed has each budget under the rarest label that it requires, or under its namespace alone.
	filed map[label][]*Budget
}

type label struct{ namespace, key, value string }

func byName(a, b *Budget) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Index takes over the slice.
func Index(all []*Budget) *Budgets {
	slices.SortFunc(all, byName)
	uses := map[label]int{}
	for _, b := range all {
		for key, value := range b.required {
			uses[label{b.Namespace, key, value}]++
		}
	}
	s := &Budgets{All: all, filed: map[label][]*Budget{}}
	for _, b := range all {
		rarest := label{namespace: b.Namespace}
		for key, value := range b.required {
			if l := (label{b.Namespace, key, value}); rarest.key == "" || uses[l] < uses[rarest] {
				rarest = l
			}
		}
		s.filed[rarest] = append(s.filed[rarest], b)
	}
	return s
}

// Covering returns the budgets that select a pod, by name.
func (s *Budgets) Covering(pod *Pod) (covering []*Budget) {
	try := func(l label) {
		for _, b := range s.filed[l] {
			if b.selector.Matches(labels.Set(pod.Labels)) {
				covering = append(covering, b)
			}
		}
	}
	try(label{namespace: pod.Namespace})
	for key, value := range pod.Labels {
		if key != "" {
			try(label{pod.Namespace, key, value})
		}
	}
	slices.SortFunc(covering, byName)
	return covering
}

// Comparing every pair of more budgets than this would cost more than looking at their pods.
const maxCompared = 200

// MayOverlap returns the budgets whose selectors leave room for a pod that another selects too.
func (s *Budgets) MayOverlap() map[*Budget]bool {
	byNamespace := map[string][]*Budget{}
	for _, b := range s.All {
		if _, selects := b.selector.Requirements(); selects && !b.empty {
			byNamespace[b.Namespace] = append(byNamespace[b.Namespace], b)
		}
	}
	suspects := map[*Budget]bool{}
	for _, neighbours := range byNamespace {
		for _, group := range split(neighbours) {
			for _, b := range group {
				if len(group) > maxCompared || slices.ContainsFunc(group, func(other *Budget) bool { return other != b && !disjoint(b, other) }) {
					suspects[b] = true
				}
			}
		}
	}
	return suspects
}

// split parts budgets by their values for the labels that they all require, since no pod has two values.
func split(budgets []*Budget) map[string][]*Budget {
	shared := slices.Sorted(maps.Keys(budgets[0].required))
	for _, b := range budgets {
		shared = slices.DeleteFunc(shared, func(key string) bool { _, has := b.required[key]; return !has })
	}
	groups := map[string][]*Budget{}
	for _, b := range budgets {
		var values []byte
		for _, key := range shared {
			values = append(append(values, b.required[key]...), ',')
		}
		groups[string(values)] = append(groups[string(values)], b)
	}
	return groups
}

// disjoint reports whether some requirement of one budget rules out one of the other's.
func disjoint(a, b *Budget) bool {
	ofA, _ := a.selector.Requirements()
	ofB, _ := b.selector.Requirements()
	for i := range ofA {
		for j := range ofB {
			if x, y := &ofA[i], &ofB[j]; x.Key() == y.Key() && (excludes(x, y) || excludes(y, x)) {
				return true
			}
		}
	}
	return false
}

// excludes reports whether nothing that meets x meets y. It may miss a case that it finds with the two swapped.
func excludes(x, y *labels.Requirement) bool {
	switch x.Operator() {
	case selection.Equals, selection.In:
		return !slices.ContainsFunc(x.ValuesUnsorted(), func(value string) bool { return y.Matches(labels.Set{x.Key(): value}) })
	case selection.DoesNotExist:
		return !y.Matches(labels.Set{})
	}
	return false
}
