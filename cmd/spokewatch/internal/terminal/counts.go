package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// CommonestFirst is one cell for some counts, as in "AdminAck=3,Failing=1".
func CommonestFirst[Name ~string](counts map[Name]int) string {
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(counts), func(a, b Name) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, counts[name]))
	}
	return strings.Join(parts, ",")
}
