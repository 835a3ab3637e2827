package cluster

import (
	"maps"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Closes reports whether the change closes a gate among these labels.
func (c Change) Closes(labels map[string]string) bool {
	return len(c.Labels) > 0 && len(gate.Closed(labels, c.ApplyTo(labels))) > 0
}

// Opened lists the gates that the change opens among these labels.
func (c Change) Opened(labels map[string]string) []string {
	if len(c.Labels) == 0 {
		return nil
	}
	return gate.Closed(c.ApplyTo(labels), labels)
}

// BadNews is the part of the change that closes gates and names causes. It opens no gate and moves no
// pin, whatever the object holds.
func (c Change) BadNews() Change {
	labels := maps.Clone(c.Labels)
	maps.DeleteFunc(labels, func(key string, value *string) bool {
		switch {
		case value == nil:
			return true
		case key == wellknown.LabelState:
			return *value == string(report.Current)
		case strings.HasPrefix(key, wellknown.CauseLabelPrefix):
			return *value == string(readiness.Accepted)
		}
		return !slices.Contains(gate.All, key) || *value == "true"
	})
	return Change{Labels: labels}
}

// ApplyTo returns the labels as they are after the change.
func (c Change) ApplyTo(labels map[string]string) map[string]string {
	after := make(map[string]string, len(labels))
	maps.Copy(after, labels)
	for key, value := range c.Labels {
		if delete(after, key); value != nil {
			after[key] = *value
		}
	}
	return after
}
