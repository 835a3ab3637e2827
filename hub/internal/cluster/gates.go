package cluster

import (
	"maps"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// IsOpen reports whether a label is an open gate: one on which automation may act.
func IsOpen(labels map[string]string, key string) bool {
	if labels[key] != "true" {
		return false
	}
	if key == wellknown.LabelUpgradeable || key == wellknown.LabelEtcdSafeToScale {
		return labels[wellknown.LabelState] == string(report.Current)
	}
	return report.IsVerdict(key)
}

// ClosedGates lists the gates that are open in the first labels and not in the second.
func ClosedGates(before, after map[string]string) (keys []string) {
	for key := range before {
		if IsOpen(before, key) && !IsOpen(after, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Closes reports whether the change closes a gate among these labels.
func (c Change) Closes(labels map[string]string) bool {
	return len(c.Labels) > 0 && len(ClosedGates(labels, c.applyTo(labels))) > 0
}

// Opens reports whether the change opens a gate among these labels.
func (c Change) Opens(labels map[string]string) bool {
	return len(c.Labels) > 0 && len(ClosedGates(c.applyTo(labels), labels)) > 0
}

func (c Change) applyTo(labels map[string]string) map[string]string {
	after := make(map[string]string, len(labels))
	maps.Copy(after, labels)
	for key, value := range c.Labels {
		if delete(after, key); value != nil {
			after[key] = *value
		}
	}
	return after
}
