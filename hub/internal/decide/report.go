package decide

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Two agents see one change of state at most this far apart.
const sameMoment = 10 * time.Minute

// freezes reports whether a state leaves the facts' labels exactly as they are found.
func freezes(state report.State) bool { return state == report.Paused || state == report.Deleting }

// nextReport also says whether the agent can put its name to the report. known may be nil.
func (d *draft) nextReport(known *report.Report) (next report.Report, vouched bool) {
	if known == nil {
		known = d.blank("")
	}
	last := *known
	if last.ClusterID != report.CutClusterID(last.ClusterID) {
		last.ClusterID = ""
	}
	if !d.memory.concluded && !verdictsAreLabelled(last, d.cluster.Labels) {
		last = last.WithoutVerdicts()
	}
	d.carryPinRequest(&last)
	d.heedMissed(&last)
	d.heedUnusable(last)
	d.interpret(last)

	adopted := adoptsState(last, d.seen)
	if !adopted && !d.memory.concluded && !isHearsayHarmless(last.State) {
		// The state on the hub is another agent's word, or nobody's. It may stand until the proof
		// expires, but is never written anew. News that closes a gate cannot wait for that.
		if adopted = d.seen.State == report.Partial && blocks(d.cluster.Labels, d.mergedLabels(last)); !adopted {
			return report.Report{}, false
		}
	}
	if adopted {
		d.adoptState(&last)
	}
	d.noteCredentials(&last)
	if freezes(last.State) {
		d.memory.timers = nil
		return last.WithoutVerdicts(), true
	}
	next, waits := d.merge(last)
	d.memory.timers = waits.Timers
	d.lookAgainAt(waits.LookAgain)
	return next, true
}

// verdictsAreLabelled reports whether the labels bear out a report's verdicts. A verdict may stand
// while a source has yet to answer, so one that was only written into the report must not be believed.
func verdictsAreLabelled(r report.Report, labels map[string]string) bool {
	r.State = report.Current
	for key, value := range r.Labels() {
		if report.IsVerdict(key) && value != string(readiness.Unknown) && value != labels[key] {
			return false
		}
	}
	return true
}

// isHearsayHarmless reports whether a state may be repeated from a report that the agent did not make.
func isHearsayHarmless(state report.State) bool {
	return state != report.Current && state != report.Deleting && slices.Contains(report.States(), state)
}

// merge lays the observed facts over a report.
func (d *draft) merge(last report.Report) (report.Report, observe.Waits) {
	settings := observe.Settings{
		Pin: d.pin, Labels: d.cluster.Labels, Accept: d.cluster.Annotations[wellknown.AnnotationAccept],
		Policy: d.seen.Policy, Resync: d.seen.Forced, Timers: d.memory.timers, Now: d.now,
	}
	if request, found := d.cluster.Annotations[wellknown.AnnotationPinZone]; found {
		settings.PinRequest = &request
	} else if last.CarriedPinRequest != "" {
		settings.PinRequest = &last.CarriedPinRequest
	}
	return d.seen.Merge(last, settings)
}

// mergedLabels are the labels that the observed facts would give, laid over a report.
func (d *draft) mergedLabels(last report.Report) map[string]string {
	next, _ := d.merge(last)
	return d.wantedLabels(next)
}

// blocks reports whether a change of labels closes a gate for a cause, and not only because a source
// has yet to be read.
func blocks(before, after map[string]string) bool {
	return slices.ContainsFunc(gate.Closed(before, after), func(key string) bool {
		return !report.IsVerdict(key) || after[key] != string(readiness.Unknown)
	})
}

func (d *draft) adoptState(next *report.Report) {
	if next.State != d.seen.State || next.Since.After(d.now.Add(sameMoment)) {
		next.Since = d.now.UTC().Truncate(time.Second)
	}
	next.State, next.Reason, next.Message = d.seen.State, d.seen.Reason, d.seen.Message
	// Two agents that own one cluster agree on all but the time, so the first to write decides it.
	if p := d.published; p != nil && p.State == next.State && p.Since.Sub(next.Since).Abs() <= sameMoment {
		next.Since = p.Since
	}
	d.memory.concluded = true
}
