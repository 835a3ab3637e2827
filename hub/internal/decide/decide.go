// Package decide works out what a cluster's metadata should be. It is pure: it has no client and
// no clock, and changes nothing that it is given.
package decide

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/spoke"
)

// Observation is what is known of a cluster now. For one that is not dialled it has only a Condition,
// and perhaps the etcd decision of its install.
type Observation struct {
	fleet.Snapshot
	// Forced is true when this is the outcome of a resync.
	Forced bool
	// Echo is the latest resync token whose outcome is known.
	Echo string
	// Policy is the agent's own, and the same for every cluster.
	Policy spoke.Policy
}

// Memory is what one decision hands on to the next. The zero value is a cluster not seen before.
type Memory struct {
	// report is the last one decided, written or not, so that an edit to the annotation cannot
	// change a fact.
	report string
	hive   hiveAnnotation
	timers *readiness.Timers
}

// Written returns the memory as it should be once the decision's Change is on the hub.
func (m Memory) Written() Memory {
	m.hive.due = false
	return m
}

// Decision is what to publish about a cluster.
type Decision struct {
	Report report.Report
	// Labels are all the agent's labels that the cluster should have.
	Labels map[string]string
	// Change takes the cluster's object from what it holds to what it should.
	Change cluster.Change
	// Notices are the Events to send once Change is written.
	Notices []Notice
	Memory  Memory
	// LookAgain is when the same observation may lead to another decision, or the zero time.
	LookAgain time.Time
}

// Decide lays what was just seen over the last known report. It returns nil while there is nothing to say.
func Decide(c *cluster.Cluster, memory Memory, seen Observation, now time.Time) (*Decision, error) {
	annotation := c.Annotations[wellknown.AnnotationReport]
	published := parseReport(annotation)
	known := published
	// A pause freezes the labels, so the report must not run ahead of them.
	if memory.report != "" && memory.report != annotation && (seen.State != report.Paused || published == nil) {
		known = parseReport(memory.report)
	}
	next, waits := nextReport(known, c, seen, memory.timers, now)
	if next.State == "" {
		return nil, nil
	}
	encoded, err := next.Encode()
	if err != nil {
		return nil, err
	}
	if encoded == annotation {
		encoded = annotation // One copy of the text then serves the cache and the memory.
	}
	d := &Decision{Report: next, Labels: wantedLabels(c.Labels, next), Memory: Memory{report: encoded, hive: memory.hive.after(seen.Snapshot)}}
	d.Memory.timers, d.LookAgain = waits.Timers, waits.LookAgain
	wanted := annotations{report: encoded, echo: seen.Echo}
	if next.State != report.Paused {
		wanted.hiveMessage = d.Memory.hive.wanted(c.Annotations, next.Upgrade)
	}
	d.Change = cluster.Change{Labels: diffLabels(c.Labels, d.Labels), Annotations: wanted.diff(&c.Object)}
	d.Notices = notices(published, &next, c.Labels[wellknown.LabelPinnedZone], d.Change)
	return d, nil
}

// parseReport returns nil for a report that is missing or corrupt. That costs no label: see Report.Inherited.
func parseReport(annotation string) *report.Report {
	parsed, err := report.Parse(annotation)
	if err != nil {
		return nil
	}
	return &parsed
}

func nextReport(known *report.Report, c *cluster.Cluster, seen Observation, timers *readiness.Timers, now time.Time) (report.Report, spoke.Waits) {
	next := report.Report{Schema: report.Schema}
	if known != nil {
		next = *known
	} else {
		next.Inherited = labelledFamilies(c.Labels)
	}
	if adoptsState(next, seen) {
		if next.State != seen.State {
			next.Since = now.UTC().Truncate(time.Second)
		}
		next.State, next.Reason, next.Message = seen.State, seen.Reason, seen.Message
	}
	if next.State == report.Paused {
		return next.WithoutVerdicts(), spoke.Waits{}
	}
	settings := spoke.Settings{
		Pin: c.Labels[wellknown.LabelPinnedZone], Accept: c.Annotations[wellknown.AnnotationAccept],
		Policy: seen.Policy, Resync: seen.Forced, Timers: timers, Now: now,
	}
	if request, found := c.Annotations[wellknown.AnnotationPinZone]; found {
		settings.PinRequest = &request
	}
	return seen.Merge(next, settings)
}

// adoptsState reports whether the observed state replaces the known one.
func adoptsState(known report.Report, seen Observation) bool {
	switch {
	case seen.State == "":
		return false
	case seen.Tentative:
		// Trouble within the grace leaves the state alone. But a spoke that answers at all is no
		// longer asleep or unreachable, so that much is worth saying at once.
		return seen.State == report.Partial && known.State != report.Current && known.State != report.Partial
	case known.State == report.Unreachable && seen.State == report.Unreachable && !seen.Forced:
		// A dead cluster refuses, resets and times out in turn. That is one outage, and worth one write.
		return !spoke.IsNoAnswer(known.Reason) || !spoke.IsNoAnswer(seen.Reason)
	default:
		return true
	}
}

// labelledFamilies leaves out the pin, which is a record of its own and needs no report.
func labelledFamilies(labels map[string]string) []report.Family {
	var families []report.Family
	for key := range labels {
		if family := report.FamilyOf(key); family != "" && key != wellknown.LabelPinnedZone {
			families = append(families, family)
		}
	}
	slices.Sort(families)
	return slices.Compact(families)
}
