package publish

import (
	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// LaneOf ranks a change by the harm of its delay. startUp is true of the work of bringing a cluster
// in step after the agent has started, which the whole fleet may need at once.
func LaneOf(object *cluster.Object, change cluster.Change, startUp bool) pace.Lane {
	_, newState := change.Labels[wellknown.LabelState]
	switch closes := change.Closes(object.Labels); {
	case closes && !newState:
		return pace.Blocking
	case closes:
		return pace.Closing
	case startUp:
		return pace.Bulk
	case len(change.Labels) > 0:
		return pace.Normal
	}
	return pace.Detail
}

// beginsOutage reports whether a job is the first news that a zone is down. The nodes that died just
// before may have used up the cluster's burst. The end of an outage is paced, which bounds the writes
// of a zone that flaps, and so is putting back a label that someone has removed.
func (j Job) beginsOutage() bool {
	_, isNews := j.Change.Annotations[wellknown.AnnotationReport]
	return isNews && j.Change.Labels[wellknown.LabelZoneDown] != nil &&
		j.Object.Labels[wellknown.LabelZoneDown] == "" && j.Object.Labels[wellknown.LabelState] != ""
}
