package decide

import (
	"slices"

	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/spoke"
)

// heedMissed takes away the benefit of the doubt if a reading that came too late to be used would have
// closed a gate. Its facts stay out of the report, where they might open another.
func (d *draft) heedMissed(last *report.Report) {
	if !slices.ContainsFunc(d.seen.Missed, func(reading spoke.Snapshot) bool { return d.wouldClose(reading, *last) }) {
		return
	}
	if d.seen.State == report.Current {
		// The source that held the block may be one that has yet to answer again.
		*last = last.WithoutVerdicts()
	} else {
		d.seen.Unproven = true
	}
}

func (d *draft) wouldClose(reading spoke.Snapshot, last report.Report) bool {
	then := *d
	then.seen.Snapshot.Snapshot = reading
	decided := d.wantedLabels(last)
	last.State = d.standingState(last)
	after := then.mergedLabels(last)
	// A gate may also be open only on the ManagedCluster, or only in a report that waits to be written.
	if blocks(d.cluster.Labels, after) || blocks(d.seen.MirrorLabels, after) || blocks(decided, after) {
		return true
	}
	// A current reading also closes a verdict with no cause to name, as when an optional source is forbidden.
	if reading.State == report.Current && len(gate.Closed(decided, after)) > 0 {
		return true
	}
	then.identify(last)
	return then.seen.State != report.Current && !then.seen.Transient && !then.seen.Incomplete
}
