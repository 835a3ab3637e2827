package checks

import (
	"cmp"
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

const (
	// DefaultSettle is how long a cause must stay away before it goes, unless told otherwise.
	DefaultSettle = 2 * time.Minute
	// maxSubjects is how many subjects a cause names.
	maxSubjects = 5
)

// Policy is what an agent applies to all its clusters.
type Policy struct {
	// Accept has the entries that hold for every cluster. Whoever sets it checks it with ParseAccept.
	Accept string
	// ApprovedReleases, unless empty, are the only targets of a cluster with no list of its own. Whoever sets it checks it.
	ApprovedReleases string
	// Settle is how long a cause must stay away before it goes.
	Settle time.Duration
	// StallAfter is how long an update may make no progress. With 0 there is no limit.
	StallAfter time.Duration
}

// Settings are what a decision depends on besides the facts.
type Settings struct {
	Policy
	// Annotations are the cluster's own on the hub.
	Annotations map[string]string
	// Resync is true if the facts are the outcome of a resync, at which nothing waits to settle.
	Resync bool
	// Unchecked says why each source that cannot be read cannot.
	Unchecked map[readiness.SourceName]string
}

// decider holds what the steps of one decision share.
type decider struct {
	cluster
	Settings
	findings *Findings
	last     *readiness.Status
}

func (d *decider) inTrouble(s *source.Source) bool {
	_, unchecked := d.Unchecked[s.Name]
	return unchecked || !d.Has(s)
}

// Decide lays the findings over the last Status, which may be nil and may hold anything, and forgets those
// that have settled. It also returns when the same facts may lead to another Status, or zero.
//
// The verdicts are those of a cluster that is current. Whether the facts are recent enough for one to
// open is for the caller to know.
func (f *Findings) Decide(last *readiness.Status, r Reading, settings Settings) (*readiness.Status, time.Time) {
	if last == nil && !r.Has(source.ClusterVersion) && !f.anyRead() {
		return nil, time.Time{}
	}
	last = cmp.Or(last, &readiness.Status{})
	d := &decider{cluster: cluster{Reading: r}, Settings: settings, findings: f, last: last}
	acceptProblem := d.readAccepted()
	d.settle()

	next := &readiness.Status{Channel: last.Channel, Completed: last.Completed, UpdateState: d.updateState(), AcceptProblem: acceptProblem}
	if r.Has(source.ClusterVersion) {
		next.Channel, next.Completed = r.Version.Upgrade.Channel, r.Version.Past
	}
	d.chooseTargets(next)
	// When a label changes there is a write anyway, and fresh details cost nothing.
	fresh := settings.Resync || next.UpdateState != last.UpdateState
	for _, c := range table {
		found, old := f.byCause[c.name], last.Cause(c.name)
		if found != nil {
			found.accepted = f.accepted.cause(c, found)
		}
		fresh = fresh || (found == nil) != (old == nil) || found != nil && found.accepted != (old.Handling == readiness.Accepted)
	}
	for _, c := range table {
		if f.byCause[c.name] != nil {
			next.Causes = append(next.Causes, d.describe(c, fresh, next.UpdateState))
		}
	}
	next.Update = d.describeUpdate(next, fresh)
	d.noteNodesBehind(next)
	d.listUnchecked(next)
	f.judge(next)
	return next, d.due
}

// anyRead reports whether this process has itself found a cause.
func (f *Findings) anyRead() bool {
	return slices.ContainsFunc(table, func(c *check) bool { return f.byCause[c.name] != nil && !f.byCause[c.name].inherited })
}

// describe says what a cause is about, since when, and what it holds back.
func (d *decider) describe(c *check, fresh bool, update readiness.UpdateState) readiness.Cause {
	found, old := d.findings.byCause[c.name], cmp.Or(d.last.Cause(c.name), &readiness.Cause{})
	cause := readiness.Cause{Name: c.name, Handling: readiness.Act, HoldsBack: []readiness.Kind{readiness.Minor, readiness.Patch}, Since: text.Time(old.Since)}
	// In an update that is going well, operators and nodes are unhealthy in turn.
	busy := update == readiness.ControlPlane || update == readiness.NodesRolling
	if cause.Subjects, cause.More = d.nameSubjects(c, old.Subjects, fresh, busy); found.inherited {
		cause.More = old.More
	}
	if first := slices.IndexFunc(cause.Subjects, func(s readiness.Subject) bool { return !s.Since.IsZero() }); first >= 0 {
		cause.Since = cause.Subjects[first].Since
	} else if cause.Since.IsZero() || cause.Since.After(d.Now.Add(time.Hour)) {
		// The hour allows for an earlier agent whose clock ran ahead.
		cause.Since = text.Time(d.Now)
	}
	cause.Advice = c.advise(cause.Subjects)

	minorOnly := c.minorOnly
	if c.minorOnlyOn != nil {
		if minorOnly = c.minorOnlyOn(d.Facts); !c.hasFacts(d.Reading) {
			minorOnly = len(old.HoldsBack) == 1
		}
	}
	if minorOnly {
		cause.HoldsBack = cause.HoldsBack[:1]
	}
	if c.passes {
		cause.Handling = readiness.Wait
	}
	if found.accepted {
		cause.Handling, cause.HoldsBack = readiness.Accepted, nil
	}
	return cause
}

// nameSubjects chooses the few subjects that a report names, at a cost of few writes: one that is named
// already stays as it is until its change has settled. A new one is named at once, unless the cluster is busy.
// Those that are not accepted go first.
func (d *decider) nameSubjects(c *check, named []readiness.Subject, fresh, busy bool) (subjects []readiness.Subject, more bool) {
	found := d.findings.byCause[c.name]
	named = slices.Clone(named)
	for i := range named {
		named[i].Accepted = false
	}
	var kept, added []readiness.Subject
	for _, s := range found.sightings {
		switch i := slices.IndexFunc(named, func(n readiness.Subject) bool { return n.Name == s.Name }); {
		case fresh && found.holds() && !s.goneAt.IsZero():
		case fresh:
			added = append(added, s.Subject)
		case i >= 0 && named[i] != s.Subject && (!s.goneAt.IsZero() || !d.settled(s.changedAt)):
			kept = append(kept, subject(named[i].Name, named[i].Reason, named[i].Detail, named[i].Since))
		case i >= 0:
			kept = append(kept, s.Subject)
		case !busy || s.goneAt.IsZero() && d.settled(s.changedAt):
			added = append(added, s.Subject)
		}
	}
	subjects = slices.Concat(kept, added)
	// A cause always names something that is a reason for its label, even if that is only settling.
	tells := func(s readiness.Subject) bool { return found.accepted || !d.findings.accepted.subject(c, s.Name) }
	if i := slices.IndexFunc(found.sightings, func(s sighting) bool { return tells(s.Subject) }); i >= 0 && !slices.ContainsFunc(subjects, tells) {
		subjects = append(subjects, found.sightings[i].Subject)
	}
	var first, rest []readiness.Subject
	for _, s := range subjects {
		if s.Accepted = !tells(s); s.Accepted {
			rest = append(rest, s)
		} else {
			first = append(first, s)
		}
	}
	first = first[:min(len(first), maxSubjects)]
	rest = rest[:min(len(rest), maxSubjects-len(first))]
	return slices.Concat(oldestFirst(first), oldestFirst(rest)), len(subjects) > maxSubjects
}
