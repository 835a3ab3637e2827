package clusterversion

import (
	"cmp"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// completedUpdates keeps the order of the history, which is newest first.
func completedUpdates(history []configv1.UpdateHistory) (updates []readiness.CompletedUpdate) {
	for i, entry := range history {
		if entry.State != configv1.CompletedUpdate {
			continue
		}
		update := readiness.CompletedUpdate{
			From: text.Line(release.Running(configv1.ClusterVersionStatus{History: history[i+1:]}), release.MaxBytes),
			To:   text.Line(entry.Version, release.MaxBytes), Started: text.Time(entry.StartedTime.Time),
		}
		if entry.CompletionTime != nil {
			update.Ended = text.Time(entry.CompletionTime.Time)
		}
		if i > 0 {
			// Without a time for the next update, this release is not known to have run at all.
			update.Left = cmp.Or(text.Time(history[i-1].StartedTime.Time), update.Ended)
		}
		if updates = append(updates, update); len(updates) == readiness.MaxCompleted {
			break
		}
	}
	return updates
}
