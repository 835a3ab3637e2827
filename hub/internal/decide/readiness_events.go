package decide

import (
	"cmp"
	"fmt"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// readinessNotices tell of an update's course. An update that is found under way at a cluster's first
// reading has not started then, so only its trouble is told.
func readinessNotices(before, after *readiness.Status) (all []Notice) {
	if after == nil {
		return nil
	}
	before = cmp.Or(before, &readiness.Status{})
	was, is := before.UpdateState, after.UpdateState
	if is.UnderWay() && was != "" && (!was.UnderWay() || retargeted(before.Update, after.Update)) {
		all = append(all, Notice{false, "UpdateStarted", nameUpdate(after.Update) + " has started."})
	}
	switch {
	case is == was:
	case is == readiness.Stalled:
		all = append(all, Notice{true, "UpdateStalled", nameUpdate(after.Update) + " has stalled: " + waitingOn(after.Update)})
	case was == readiness.Stalled && is.UnderWay():
		all = append(all, Notice{false, "UpdateResumed", nameUpdate(after.Update) + " is no longer stalled."})
	case was.UnderWay() && !is.UnderWay():
		all = append(all, Notice{false, "UpdateEnded", nameUpdate(before.Update) + " has ended." + pausedPools(after)})
	}
	if is == readiness.Rejected && was != is {
		all = append(all, Notice{true, "UpdateRejected", "The cluster refuses the release that was asked for: " + waitingOn(after.Update)})
	}
	if after.AcceptProblem != "" && after.AcceptProblem != before.AcceptProblem {
		all = append(all, Notice{true, "InvalidAccept", after.AcceptProblem})
	}
	return all
}

// retargeted reports whether another update has begun before the last one ended.
func retargeted(before, after *readiness.Update) bool {
	return before != nil && after != nil && after.To != "" && after.To != before.To
}

func nameUpdate(update *readiness.Update) string {
	switch {
	case update == nil || update.To == "":
		return "The rollout of a node configuration"
	case update.From == "":
		return "The update to " + update.To
	}
	return fmt.Sprintf("The update from %s to %s", update.From, update.To)
}

func waitingOn(update *readiness.Update) string {
	return cmp.Or(cmp.Or(update, &readiness.Update{}).WaitingOn, "the report has the causes")
}

func pausedPools(status *readiness.Status) string {
	if status.Cause(checks.PoolPaused) == nil {
		return ""
	}
	return " The nodes of a paused pool may not have taken it."
}
