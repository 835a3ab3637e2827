package cluster

import (
	"maps"
	"slices"

	"github.com/spokewatch/spokewatch/pkg/report"
)

// Change is a merge patch of an object's labels and annotations. A nil value removes its key.
type Change struct {
	Labels      map[string]*string `json:"labels,omitempty"`
	Annotations map[string]*string `json:"annotations,omitempty"`
}

// Empty reports whether there is nothing to write.
func (c Change) Empty() bool { return len(c.Labels)+len(c.Annotations) == 0 }

// Describe writes changes as kubectl's arguments would: key=value, or key- for a removal.
// It adds the old value of each key that is in current.
func Describe(current map[string]string, changes map[string]*string) []string {
	lines := make([]string, 0, len(changes))
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		line := key + "-"
		if value := changes[key]; value != nil {
			line = key + "=" + report.Printable(*value)
		}
		if old, found := current[key]; found {
			line += " (was " + old + ")"
		}
		lines = append(lines, line)
	}
	return lines
}
