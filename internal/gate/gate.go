// Package gate knows which labels let automation act on a cluster.
package gate

import (
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func isOpen(labels map[string]string, key string) bool {
	if labels[key] != "true" {
		return false
	}
	if key == wellknown.LabelUpgradeable || key == wellknown.LabelEtcdSafeToScale {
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
