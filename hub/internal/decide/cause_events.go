package decide

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// causeNotices gives one Event for all the causes that began in one write, one for those that were accepted,
// and one for those that ended. Either status may be nil.
func causeNotices(before, after *readiness.Status) (all []Notice) {
	var found, accepted, ended []string
	var needsPerson bool
	for _, cause := range cmp.Or(after, &readiness.Status{}).Causes {
		line := string(cause.Name)
		if len(cause.Subjects) > 0 {
			line += " on " + cause.Subjects[0].Name
		}
		if len(cause.Subjects) > 1 || cause.More {
			line += " and others"
		}
		switch old := before.Cause(cause.Name); {
		case old != nil && old.Handling == cause.Handling:
		case cause.Handling != readiness.Accepted:
			found, needsPerson = append(found, line), needsPerson || cause.Handling == readiness.Act
		case before != nil:
			accepted = append(accepted, line)
		}
	}
	for _, cause := range cmp.Or(before, &readiness.Status{}).Causes {
		if after.Cause(cause.Name) == nil {
			ended = append(ended, string(cause.Name))
		}
	}
	if len(found) > 0 {
		all = append(all, Notice{needsPerson, "CauseFound", "In an update's way: " + strings.Join(found, "; ") + "."})
	}
	if len(accepted) > 0 {
		all = append(all, Notice{false, "CauseAccepted", "Accepted, and holding nothing back: " + strings.Join(accepted, "; ") + "."})
	}
	if len(ended) > 0 {
		all = append(all, Notice{false, "CauseEnded", "No longer in an update's way: " + strings.Join(ended, ", ") + "."})
	}
	return all
}

// verdictNotices leaves it to the Event on the state to tell of verdicts that change with it.
func verdictNotices(before, after *report.Report) []Notice {
	if before.State != after.State {
		return nil
	}
	was, is := before.Labels(), after.Labels()
	var changes []string
	var closed bool
	for _, key := range []string{wellknown.LabelUpgradeReady, wellknown.LabelPatchReady, wellknown.LabelReplaceReady} {
		if was[key] != is[key] {
			changes = append(changes, fmt.Sprintf("%s is now %s; it was %s.", key, is[key], was[key]))
			closed = closed || was[key] == string(readiness.Ready) && is[key] != string(readiness.NoTarget)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return []Notice{{closed, "VerdictChanged", strings.Join(changes, " ")}}
}
