package decide

import (
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	// An agent that has found this many reports of someone else's leaves the next one standing.
	rivalWrites = 3
	// After yieldFor it writes its own once, in case the other writer has gone.
	yieldFor = 10 * time.Minute
	// A rival that has written nothing for this long is forgotten.
	rivalryLasts = 3 * yieldFor
)

// Rival is how much is seen of another writer of the report, such as an agent with an overlapping scope.
type Rival int

// The degrees, in rising order.
const (
	NoRival   Rival = iota
	Suspected       // The report has lately been written by someone else.
	Contested       // That has happened again and again.
)

// rivalry is the record of other writers' reports.
type rivalry struct {
	// own is the last report that the agent wrote or found in step, and foreign the last of another's.
	own, foreign string
	count        int
	last         time.Time
	// yielding is true while the other writer's report is left standing, and replacing if the last
	// decision writes the agent's own.
	yielding, replacing bool
}

// weighRival decides whether to leave another writer's report alone. Two agents that disagree would
// otherwise write for ever. Both still close gates, publish news and answer a resync.
func (d *draft) weighRival(encoded string, change cluster.Change) Rival {
	r, annotation := &d.memory.rival, d.cluster.Annotations[wellknown.AnnotationReport]
	if d.now.Sub(r.last) >= rivalryLasts {
		r.count = 0
	}
	// The watchdog's stale is no rival's opinion: it only says that it saw no agent.
	foreign := d.published != nil && d.published.State != report.Stale && r.own != "" && annotation != r.own
	if foreign && annotation != r.foreign && annotation != d.memory.report {
		r.foreign, r.count, r.last = annotation, r.count+1, d.now
	}
	if annotation == r.own {
		r.foreign = ""
	}
	_, echoes := change.Annotations[wellknown.AnnotationResynced]
	r.yielding = foreign && r.count >= rivalWrites && d.now.Sub(r.last) < yieldFor &&
		encoded == r.own && !echoes && !change.Closes(d.cluster.Labels)
	if r.count == 0 {
		return NoRival
	}
	d.lookAgainAt(r.last.Add(yieldFor))
	d.lookAgainAt(r.last.Add(rivalryLasts))
	if r.count < rivalWrites {
		return Suspected
	}
	return Contested
}

// Contest is the Notice of a cluster that has become Contested.
func Contest() Notice {
	return Notice{true, "TwoWriters", "Another writer keeps replacing the report. If two agents own this cluster, give them scopes that do not overlap."}
}
