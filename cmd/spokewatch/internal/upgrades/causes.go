package upgrades

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Causes returns a cluster's causes as the commands show them. An update passes by itself only
// while it moves, so nobody is told to wait for one that is stalled. status may be nil.
func Causes(status *readiness.Status) []readiness.Cause {
	if status == nil {
		return nil
	}
	causes := slices.Clone(status.Causes)
	for i, cause := range causes {
		if cause.Handling == readiness.Wait && status.UpdateState == readiness.Stalled {
			causes[i].Advice = "The update is stalled. Put right what it waits on: " + cmp.Or(waitingOn(status), "oc adm upgrade shows that")
		}
	}
	return causes
}

func waitingOn(status *readiness.Status) string {
	if status.Update == nil {
		return ""
	}
	return status.Update.WaitingOn
}

// Advice names what a cause is about, and says what to do. Where it ends in a command, nothing follows that.
func Advice(cause readiness.Cause) string { return advise(cause, false) }

// advise can add each subject's detail, such as an operator's own message.
func advise(cause readiness.Cause, detailed bool) string {
	advice := cmp.Or(cause.Advice, "The report has no advice. Start from: oc adm upgrade")
	var names []string
	for _, subject := range cause.Subjects {
		if subject.Detail = strings.TrimSuffix(subject.Detail, "."); !detailed {
			subject.Detail = ""
		}
		if !subject.Accepted {
			names = append(names, subject.String())
		}
	}
	if len(names) == 0 {
		return advice
	}
	if cause.More && len(names) == len(cause.Subjects) {
		names[len(names)-1] += " and others"
	}
	return strings.Join(names, ", ") + ". " + advice
}

// Heading is one line on a cause, as in "DrainBlocked (act, for 3h, holds back minor and patch)".
func Heading(cause readiness.Cause) string {
	notes := []string{string(cause.Handling)}
	if !cause.Since.IsZero() {
		notes = append(notes, "for "+terminal.Age(cause.Since))
	}
	var kinds []string
	for _, kind := range cause.HoldsBack {
		kinds = append(kinds, string(kind))
	}
	if len(kinds) > 0 {
		notes = append(notes, "holds back "+strings.Join(kinds, " and "))
	}
	return fmt.Sprintf("%s (%s)", cause.Name, strings.Join(notes, ", "))
}

// Subjects has a line for each thing that a cause is about.
func Subjects(cause readiness.Cause) (lines []string) {
	for _, subject := range cause.Subjects {
		lines = append(lines, subject.String())
	}
	if cause.More {
		lines = append(lines, "and others")
	}
	return lines
}
