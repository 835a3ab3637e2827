// Package decide works out what a cluster's objects on the hub should hold. It has no client and no clock.
package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/timing"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Input is what the hub says of a cluster.
type Input struct {
	Cluster *cluster.Cluster
	// Mirror is the ManagedCluster that gets copies of the labels, or nil.
	Mirror *cluster.Object
	// Undialled says why the cluster is not dialled, and Install is the etcd decision of one that is installing.
	Undialled observe.Condition
	Install   *etcd.Status
	// Credentials are those with which it is dialled.
	Credentials Validity
	// Echo is the latest resync token whose outcome is known, and Resync is true if this is that outcome.
	Echo   string
	Resync bool
	Policy checks.Policy
}

// Memory is what one decision hands on to the next, beside the record's last report.
type Memory struct {
	// Namesake is the last report of a deleted object that had this name, until it is known whether
	// that was the same cluster. It may be nil.
	Namesake *report.Report
	// noRoom is true if other annotations leave the object no room for a report.
	noRoom bool
	hive   hiveAnnotation
	rival  rivalry
}

// Decision is what to publish about a cluster.
type Decision struct {
	Report report.Report
	// Labels are all the agent's labels that the cluster should have.
	Labels map[string]string
	// Own is for the cluster's own object, and Mirror for its ManagedCluster.
	Own, Mirror Write
	// Notices are the Events to send once Own is written.
	Notices []Notice
	// NewCause is true if a cause has been read and not yet published.
	NewCause bool

	encoded   string
	published *report.Report
}

// Write takes one object from what it holds to what it should. Its Object is nil if there is none.
type Write struct {
	Object *cluster.Object
	Change cluster.Change
	// Partly is true if the change has been cut down to its bad news.
	Partly bool
}

// Closes reports whether the write closes a gate.
func (w *Write) Closes() bool { return w.Object != nil && w.Change.Closes(w.Object.Labels) }

func (w *Write) opened() []string {
	if w.Object == nil {
		return nil
	}
	return w.Change.Opened(w.Object.Labels)
}

// holdBack leaves of a write only what cannot wait: a gate that closes, a new cause, and a resync's echo.
func (d *Decision) holdBack(w *Write) {
	var kept cluster.Change
	if w.Closes() || d.NewCause {
		kept = w.Change.BadNews()
	}
	if echo := w.Change.Annotations[wellknown.AnnotationResynced]; echo != nil {
		kept.Annotations = map[string]*string{wellknown.AnnotationResynced: echo}
	}
	w.Change, w.Partly = kept, true
}

// draft is one decision in the making.
type draft struct {
	Input
	record *observe.Record
	memory *Memory
	// published is the report on the hub, or nil.
	published *report.Report
	now       time.Time
	lookAgain time.Time
}

func (d *draft) lookAgainAt(times ...time.Time) {
	for _, t := range times {
		if t.After(d.now) {
			d.lookAgain = timing.Earliest(d.lookAgain, t)
		}
	}
}

// Decide returns nil while there is nothing to say yet. It also returns when the same inputs would give
// another decision, or zero. The caller holds the record's lock.
func Decide(record *observe.Record, memory *Memory, in Input, now time.Time) (*Decision, time.Time) {
	d := &draft{Input: in, record: record, memory: memory, published: Stored(&in.Cluster.Object), now: now}
	if d.published != nil && in.Cluster.Annotations[wellknown.AnnotationReport] != memory.rival.own {
		record.Heed(*d.published, in.Cluster.Labels, now)
	}
	if earlier := d.earlierSelf(); earlier != nil {
		// The pin goes into the report even while the nodes cannot be read, or the next replacement would lose it.
		record.Last.Zones = cmp.Or(record.Last.Zones, earlier.Zones)
	}
	answeredBy, answering := record.Answering(now)
	d.lookAgainAt(record.NextExpiry(now), answeredBy)
	condition := cmp.Or(in.Undialled, d.excuseOtherProduct(d.excuseWaking(record.Condition(in.Cluster.Labels, now))))
	if condition.State == "" {
		return nil, d.lookAgain
	}

	decision, err := d.decide(condition)
	if err != nil {
		// No report of the agent's own is too large, so the last one was made up. The labels stay.
		record.Inherit(report.Report{ClusterID: record.Last.ClusterID}, in.Cluster.Labels)
		d.published = nil
		if decision, err = d.decide(condition); err != nil {
			return nil, d.lookAgain
		}
	}
	for _, w := range []*Write{&decision.Own, &decision.Mirror} {
		if slices.ContainsFunc(w.opened(), func(gate string) bool { return !record.Vouches(gate, now) }) {
			decision.holdBack(w)
		}
	}
	if answering && !decision.Own.Closes() && !decision.Mirror.Closes() {
		return nil, d.lookAgain
	}

	record.Last = decision.Report
	if record.Last.ClusterID != "" {
		memory.Namesake = nil
	}
	memory.noRoom = decision.encoded != in.Cluster.Annotations[wellknown.AnnotationReport] &&
		decision.Own.Change.Annotations[wellknown.AnnotationReport] == nil && !decision.Own.Partly && condition.State != report.Deleting
	return decision, d.lookAgain
}

func (d *draft) decide(condition observe.Condition) (*Decision, error) {
	c, pin := d.Cluster, d.pin()
	next := d.report(condition, pin)
	own := d.found(&c.Object)
	next.Inherited = inherited(next, own)
	encoded, err := next.Encode()
	if err != nil {
		return nil, err
	}
	decision := &Decision{Report: next, Labels: d.wantedLabels(next, own, pin), encoded: encoded, published: d.published}
	decision.NewCause = d.record.Findings.Unwritten() && !freezes(next.State)

	wanted := annotations{report: encoded, echo: d.Echo}
	if d.memory.hive.note(d.record.Upgrade()); !freezes(next.State) && c.HasHiveAnnotation() {
		wanted.hiveMessage = d.memory.hive.wanted(c.Annotations, next.Upgrade)
	}
	decision.Own = Write{Object: &c.Object, Change: cluster.Change{Labels: diffLabels(c.Labels, decision.Labels)}}
	// Once a deleted object says so, Hive is left to take it apart in peace.
	if next.State != report.Deleting || len(decision.Own.Change.Labels) > 0 {
		decision.Own.Change.Annotations = wanted.diff(&c.Object)
	}
	decision.Notices = notices(d.published, &next, c.Labels[wellknown.LabelPinnedZone], decision.Own.Change)
	if d.Mirror != nil {
		decision.Mirror = Write{Object: d.Mirror, Change: d.mirrorChange(next)}
	}
	return decision, nil
}

// Written notes that the cluster's own object is in step with the decision, as far as it was to be written.
// It reports whether the cluster needs another look at once. The caller holds the record's lock.
func (d *Decision) Written(record *observe.Record, memory *Memory, now time.Time) bool {
	if !d.Own.Partly {
		memory.hive.due, memory.rival.own = false, d.encoded
	}
	return d.NewCause && record.Findings.Written(d.Report.Readiness, now)
}

// Stored returns the report on an object, or nil if it is missing or corrupt. That costs no label: see Report.Inherited.
func Stored(object *cluster.Object) *report.Report {
	parsed, err := report.Parse(object.Annotations[wellknown.AnnotationReport])
	if err != nil {
		return nil
	}
	if parsed.ClusterID != report.CutClusterID(parsed.ClusterID) {
		parsed.ClusterID = ""
	}
	return &parsed
}
