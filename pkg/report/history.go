package report

import (
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// MaxHistory is how many changes a report keeps.
const MaxHistory = 10

// Gone stands in a Change for the value of a label that was removed.
const Gone = "gone"

// Change is what changed at one time among the state, the verdicts, the causes and the update state.
type Change struct {
	At time.Time `json:"at"`
	// To has the new value of each label that changed, by the last part of its key, such as "upgrade-ready" or "PoolPaused".
	To map[string]string `json:"to"`
	// About names the first subject of each cause that began, or stopped being accepted.
	About string `json:"about,omitempty"`
}

// ChangeSince returns what the history would note on the way from an earlier report. Its To is empty if that is nothing.
func (r Report) ChangeSince(before Report) Change {
	was, is := before.tracked(), r.tracked()
	change := Change{To: map[string]string{}}
	for name, value := range is {
		if was[name] != value {
			change.To[name] = value
		}
	}
	for name := range was {
		if is[name] == "" {
			change.To[name] = Gone
		}
	}
	var about []string
	if r.Readiness != nil {
		for _, cause := range r.Readiness.Causes {
			if change.To[string(cause.Name)] != "" && cause.Handling != readiness.Accepted && len(cause.Subjects) > 0 {
				about = append(about, cause.Subjects[0].Name)
			}
		}
	}
	change.About = text.Line(strings.Join(about, ", "), 128)
	return change
}

// HistoryAfter returns the history of an earlier report, with the step from there to this one.
// A cluster's first report is no change.
func (r Report) HistoryAfter(before Report, now time.Time) []Change {
	history := before.History
	if change := r.ChangeSince(before); before.State != "" && len(change.To) > 0 {
		change.At = text.Time(now)
		history = append(slices.Clip(history), change)
	}
	return history[max(0, len(history)-MaxHistory):]
}

func (r Report) tracked() map[string]string {
	values := map[string]string{}
	for key, value := range r.Labels() {
		if key == wellknown.LabelState || key == wellknown.LabelUpdateState || IsVerdict(key) || strings.HasPrefix(key, wellknown.CauseLabelPrefix) {
			_, name, _ := strings.Cut(key, "/")
			values[name] = value
		}
	}
	return values
}
