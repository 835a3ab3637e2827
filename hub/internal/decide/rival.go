package decide

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/internal/timing"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	// A writer with no Lease counts as a rival once it has replaced this many reports, until it has
	// written nothing for rivalryLasts.
	rivalWrites  = 3
	rivalryLasts = 30 * time.Minute
	// Two agents that agree see each change a moment apart. A difference that lasts this long is a disagreement.
	disagreement = 10 * time.Second
)

// rivalry is what is known of other writers.
type rivalry struct {
	// own is the last report that the agent wrote or found in step, and foreign the last of another's.
	own, foreign string
	count        int
	last         time.Time
	// closed has the gates that this agent has closed, and that have stayed closed, each with the last
	// resource version in which it was open. The cache may show that one for a while yet.
	closed map[objectGate]string
	// yieldingSince is when the agent began to leave labels standing that it would change, or zero.
	yieldingSince time.Time
}

type objectGate struct {
	object types.UID
	gate   string
}

// Yield holds the writes back where they would undo a rival's. Beside another agent, this one reopens only
// gates that it has closed itself, and replaces the other's report only with news, or two that disagree would
// write for ever. leased is asked only if it matters, and tells whether another held Lease covers the cluster.
//
// Yield reports whether the two disagree, and returns when to look again, or zero.
func (d *Decision) Yield(memory *Memory, leased func() bool, now time.Time) (contested bool, lookAgain time.Time) {
	r := &memory.rival
	overruled := r.noteReport(d, leased, now)
	reopens := func(w *Write) bool {
		r.forgetOpened(w.Object)
		return slices.ContainsFunc(w.opened(), func(key string) bool {
			return w.Object.Labels[wellknown.LabelState] != "" && r.closed[objectGate{w.Object.UID, key}] == ""
		})
	}
	_, echoes := d.Own.Change.Annotations[wellknown.AnnotationResynced]
	own := reopens(&d.Own) || overruled && d.encoded == r.own && !echoes && !d.Own.Closes()
	mirror := reopens(&d.Mirror) || own

	differs := len(d.Own.Change.Labels)+len(d.Mirror.Change.Labels) > 0
	if mirror && (r.count >= rivalWrites || leased()) {
		if d.holdBack(&d.Mirror); own {
			d.holdBack(&d.Own)
		}
		// Nothing tells when a rival's Lease runs out.
		lookAgain = now.Add(disagreement)
	} else {
		differs = false
	}
	if r.yieldingSince = timing.Earliest(r.yieldingSince, now); !differs {
		r.yieldingSince = time.Time{}
	}
	if r.count > 0 {
		lookAgain = timing.Earliest(lookAgain, r.last.Add(rivalryLasts))
	}
	return differs && (r.count >= rivalWrites || now.Sub(r.yieldingSince) >= disagreement), lookAgain
}

// forgetOpened gives up the gates that have since been opened, or wiped with the other labels. object may be nil.
func (r *rivalry) forgetOpened(object *cluster.Object) {
	maps.DeleteFunc(r.closed, func(key objectGate, version string) bool {
		return object != nil && key.object == object.UID && version != object.ResourceVersion &&
			(gate.IsOpen(object.Labels, key.gate) || object.Labels[wellknown.LabelState] == "")
	})
}

// noteReport reports whether the object holds another writer's report in place of the agent's own.
func (r *rivalry) noteReport(d *Decision, leased func() bool, now time.Time) bool {
	if now.Sub(r.last) >= rivalryLasts {
		r.count = 0
	}
	annotation := d.Own.Object.Annotations[wellknown.AnnotationReport]
	// The watchdog's stale is no rival's opinion: it only says that it saw no agent.
	if d.published == nil || d.published.State == report.Stale || r.own == "" || annotation == r.own || annotation == d.encoded {
		r.foreign = ""
		return false
	}
	if annotation != r.foreign && !leased() {
		r.count, r.last = r.count+1, now
	}
	r.foreign = annotation
	return true
}

// Sent notes that the hub has taken a write.
func (m *Memory) Sent(w *Write) {
	if w.Change.Annotations[wellknown.AnnotationReport] != nil {
		// A quick rival may put the same report back before the cache has shown this one. That counts as a new write.
		m.rival.foreign = ""
	}
	before, after := w.Object.Labels, w.Change.ApplyTo(w.Object.Labels)
	for _, key := range gate.All {
		if gate.IsOpen(after, key) {
			// A quick rival may close it again before the cache has shown it open.
			delete(m.rival.closed, objectGate{w.Object.UID, key})
		} else if gate.IsOpen(before, key) || before[wellknown.LabelState] == "" {
			if m.rival.closed == nil {
				m.rival.closed = map[objectGate]string{}
			}
			m.rival.closed[objectGate{w.Object.UID, key}] = w.Object.ResourceVersion
		}
	}
}

// Contest is the Notice of a cluster on which two writers disagree.
func Contest() Notice {
	return Notice{true, "TwoWriters", "Another writer disagrees about this cluster, so its gates stay closed. If two agents own it, give them scopes that do not overlap."}
}
