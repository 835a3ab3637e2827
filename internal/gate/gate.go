// Package gate knows which labels let automation act on a cluster.
package gate

import (
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// All lists the gates. The last two are facts and no verdicts: their labels outlast a reading, so they
// are open only while the state is current.
var All = []string{
	wellknown.LabelUpgradeReady, wellknown.LabelPatchReady, wellknown.LabelReplaceReady,
	wellknown.LabelUpgradeable, wellknown.LabelEtcdSafeToScale,
}

// IsOpen reports whether a gate is open among these labels.
func IsOpen(labels map[string]string, key string) bool {
	return labels[key] == "true" && (report.IsVerdict(key) || labels[wellknown.LabelState] == string(report.Current))
}

// Closed lists the gates that are open in the first labels and not in the second.
func Closed(before, after map[string]string) (keys []string) {
	for _, key := range All {
		if IsOpen(before, key) && !IsOpen(after, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// AnyOpen reports whether the labels have an open gate.
func AnyOpen(labels map[string]string) bool { return len(Closed(labels, nil)) > 0 }

// NeedAgent reports whether the labels say something that must not outlive the agent that stands behind
// them. The other states vouch for nothing.
func NeedAgent(labels map[string]string) bool {
	state := report.State(labels[wellknown.LabelState])
	return state == report.Current || state == report.Partial || AnyOpen(labels)
}
