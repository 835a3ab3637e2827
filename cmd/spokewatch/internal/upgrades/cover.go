package upgrades

import (
	"maps"
	"slices"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
)

// cover chooses few of the ready items that between them have each of their values of these labels. It also
// returns, as KEY=VALUE, the values that only the other items have.
//
// The fewest are too costly to find. So it keeps taking the first item that adds the most, and then drops any that later ones made needless.
func cover(ready, all []Item, keys []string) (chosen []Item, uncovered []string) {
	values := make([][]string, len(ready))
	for i, item := range ready {
		values[i] = valuesOf(item, keys)
	}
	covered := map[string]int{}
	var taken []int
	// What an item adds can only shrink, so one pass finds all that add this many.
	for most := len(keys); most > 0; most-- {
		for i := range ready {
			if len(only(values[i], func(value string) bool { return covered[value] == 0 })) == most {
				taken = append(taken, i)
				for _, value := range values[i] {
					covered[value]++
				}
			}
		}
	}
	slices.Sort(taken)
	for _, i := range taken {
		if slices.ContainsFunc(values[i], func(value string) bool { return covered[value] == 1 }) {
			chosen = append(chosen, ready[i])
			continue
		}
		for _, value := range values[i] {
			covered[value]--
		}
	}
	missing := map[string]bool{}
	for _, item := range all {
		for _, value := range valuesOf(item, keys) {
			if covered[value] == 0 {
				missing[value] = true
			}
		}
	}
	uncovered = slices.Sorted(maps.Keys(missing))
	slices.SortStableFunc(uncovered, listing.Natural)
	return chosen, uncovered
}

func valuesOf(item Item, keys []string) (values []string) {
	for _, key := range keys {
		if value, found := item.AllLabels[key]; found && !slices.Contains(values, key+"="+value) {
			values = append(values, key+"="+value)
		}
	}
	return values
}
