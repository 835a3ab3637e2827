// Package gate knows which labels let automation act on a cluster.
package gate

import (
	"slices"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Facts are the gates that are no verdicts. Their labels outlast a reading, so they are open only while the state is current.
var Facts = []string{wellknown.LabelUpgradeable, wellknown.LabelEtcdSafeToScale}

func isOpen(labels map[string]string, key string) bool {
	if labels[key] != "true" {
		return false
	}
	if slices.Contains(Facts, key) {
		return labels[wellknown.LabelState] == string(report.Current)
	}
	return report.IsVerdict(key)
}

// Closed lists the gates that are open in the first labels and not in the second.
func Closed(before, after map[string]string) (keys []string) {
	for key := range before {
		if isOpen(before, key) && !isOpen(after, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// AnyOpen reports whether the labels have an open gate.
func AnyOpen(labels map[string]string) bool { return len(Closed(labels, nil)) > 0 }
