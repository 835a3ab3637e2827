package cluster

import (
	"maps"

	"github.com/spokewatch/spokewatch/internal/gate"
)

// Closes reports whether the change closes a gate among these labels.
func (c Change) Closes(labels map[string]string) bool {
	return len(c.Labels) > 0 && len(gate.Closed(labels, c.applyTo(labels))) > 0
}

// Opens reports whether the change opens a gate among these labels.
func (c Change) Opens(labels map[string]string) bool {
	return len(c.Labels) > 0 && len(gate.Closed(c.applyTo(labels), labels)) > 0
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
