// Package decide works out what a cluster's metadata should be. It is pure: it has no client and
// no clock, and changes nothing that it is given.
package decide

import (
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Observation is what is known of a cluster now. For one that is not dialled it has only a Condition,
// and perhaps the etcd decision of its install.
type Observation struct {
	fleet.Snapshot
	// Echo is the latest resync token whose outcome is known.
	Echo string
	// Credentials are those with which the cluster is dialled.
	Credentials Validity
	// MirrorLabels are those of the cluster's ManagedCluster, if that gets copies.
	MirrorLabels map[string]string
	// Policy is the agent's own, and the same for every cluster.
	Policy observe.Policy
}

// Memory is what one decision hands on to the next. The zero value is a cluster not seen before.
type Memory struct {
	// report is the last one decided, written or not, so that an edit to the annotation cannot
	// change a fact.
	report string
	// concluded is true once the state in that report is the agent's own finding, and not one that
	// it found on the hub.
	concluded bool
	// noRoom is true if other annotations leave the object no room for a report.
	noRoom bool
	// wakingSince is when dials began to fail while the cluster was waking, or zero.
	wakingSince time.Time

	hive   hiveAnnotation
	rival  rivalry
	timers *readiness.Timers
}

// Inherit returns the memory of a cluster that had this report on another object.
func Inherit(report string) Memory { return Memory{report: report} }

// Undecided returns the memory as it should be when Decide has had nothing to say. It keeps the
// published report, in case the object is replaced before the cluster has been read.
func (m Memory) Undecided(c *cluster.Cluster) Memory {
	if annotation := c.Annotations[wellknown.AnnotationReport]; !m.concluded && annotation != m.report && parseReport(annotation) != nil {
		m.report = annotation
	}
	return m
}

// Report returns the last report decided, or "".
func (m Memory) Report() string { return m.report }

// Written returns the memory as it should be once the decision's Change is on the hub.
func (m Memory) Written() Memory {
	m.hive.due = false
	if !m.rival.yielding {
		m.rival.own = m.report
	}
	if m.rival.replacing {
		// A quick rival may put the same report back before the cache has shown this one. That counts as a new write.
		m.rival.foreign = ""
	}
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
	// Rival says whether another writer is at work on the report.
	Rival  Rival
	Memory Memory
	// LookAgain is when the same inputs would give another decision, or zero.
	LookAgain time.Time

	// hasReport is true if the cluster's own object holds a report already.
	hasReport bool
}

// Decide lays what was just seen over the last known report. It returns nil while there is nothing
// to say, or nothing that the agent can vouch for.
func Decide(c *cluster.Cluster, memory Memory, seen Observation, now time.Time) (*Decision, error) {
	annotation := c.Annotations[wellknown.AnnotationReport]
	published := parseReport(annotation)
	d := draft{cluster: c, memory: memory, seen: seen, published: published, now: now}
	known := published
	// Where the labels are frozen, the report must not run ahead of them.
	if memory.report != "" && memory.report != annotation && (!freezes(seen.State) || published == nil) {
		known = d.recall()
	}
	d.pin = d.recordedPin(known)
	decision, err := d.decide(known)
	if err != nil && known != nil {
		// No report of the agent's own is too large, so this one was made up. The labels stay.
		return d.decide(d.blank(known.ClusterID))
	}
	return decision, err
}

// draft is one attempt at a decision. Its methods that take a pointer change only the attempt's own copy.
type draft struct {
	cluster *cluster.Cluster
	memory  Memory
	seen    Observation
	// published is the report on the hub, or nil.
	published *report.Report
	// pin is the zone that the cluster is pinned to, or empty.
	pin       string
	now       time.Time
	lookAgain time.Time
}

func (d *draft) lookAgainAt(t time.Time) {
	if t.After(d.now) {
		d.lookAgain = pace.Earliest(d.lookAgain, t)
	}
}

func (d *draft) decide(known *report.Report) (*Decision, error) {
	attempt := *d
	next, vouched := attempt.nextReport(known)
	if !vouched {
		return nil, nil
	}
	encoded, err := next.Encode()
	if err != nil {
		return nil, err
	}
	return attempt.conclude(next, encoded), nil
}

// conclude works out the patch that publishes a report.
func (d *draft) conclude(next report.Report, encoded string) *Decision {
	c := d.cluster
	annotation, hasReport := c.Annotations[wellknown.AnnotationReport]
	if encoded == annotation {
		encoded = annotation // One copy of the text then serves the cache and the memory.
	}
	decision := &Decision{Report: next, Labels: d.wantedLabels(next), hasReport: hasReport}

	d.memory.hive = d.memory.hive.after(d.seen.Snapshot)
	wanted := annotations{report: encoded, echo: d.seen.Echo}
	if !freezes(next.State) && c.HasHiveAnnotation() {
		wanted.hiveMessage = d.memory.hive.wanted(c.Annotations, next.Upgrade)
	}
	change := cluster.Change{Labels: diffLabels(c.Labels, decision.Labels), Annotations: wanted.diff(&c.Object)}
	d.memory.noRoom = encoded != annotation && change.Annotations[wellknown.AnnotationReport] == nil

	decision.Rival = d.weighRival(encoded, change)
	// Once a deleted object says so, Hive is left to take it apart in peace.
	saidDeleting := next.State == report.Deleting && len(change.Labels) == 0
	if !saidDeleting && !d.memory.rival.yielding {
		decision.Change = change
		decision.Notices = notices(d.published, &next, c.Labels[wellknown.LabelPinnedZone], change)
	}
	d.memory.report, d.memory.rival.replacing = encoded, decision.Change.Annotations[wellknown.AnnotationReport] != nil
	decision.Memory, decision.LookAgain = d.memory, d.lookAgain
	return decision
}

// parseReport returns nil for a report that is missing or corrupt. That costs no label: see Report.Inherited.
func parseReport(annotation string) *report.Report {
	parsed, err := report.Parse(annotation)
	if err != nil {
		return nil
	}
	return &parsed
}
