package checks

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// maxSettling bounds the subjects of one cause that have gone and are still remembered.
const maxSettling = 256

// Findings remembers each cause from when it is found until it has been published and has settled.
// The times stay in memory: in the report they would make every flap a write. The zero value is empty.
type Findings struct {
	byCause map[readiness.Name]*finding
	// accepted has the entries that were in force at the last decision.
	accepted Accepted
	progress progress
	// labelledBehind is true if only a label says that nodes are behind.
	labelledBehind bool
}

type finding struct {
	// sightings has the subjects that hold, in their check's order, and then those that have gone.
	sightings []sighting
	// goneAt is when a reading showed the cause to be absent. It is zero while it holds.
	goneAt time.Time
	// inherited is true of a cause that this process has only found on the hub.
	inherited bool
	// incomplete is true while it may have subjects that the hub did not name.
	incomplete bool
	// accepted is true if it was at the last decision, and no subject that is not has come since.
	accepted bool
	// unwritten is true until the cause has been published, and again from when it stops being accepted.
	unwritten bool
}

type sighting struct {
	readiness.Subject
	// changedAt is when the subject was first seen as it is now, and goneAt is zero while it holds.
	changedAt, goneAt time.Time
}

func (f *finding) holds() bool { return f != nil && f.goneAt.IsZero() }

// held returns the subjects that hold, by name. f may be nil.
func (f *finding) held() map[string]readiness.Subject {
	if f == nil {
		return nil
	}
	held := make(map[string]readiness.Subject, len(f.sightings))
	for _, s := range f.sightings {
		if s.goneAt.IsZero() {
			held[s.Name] = s.Subject
		}
	}
	return held
}

// Inherit returns the causes in a stored report, which may be nil and may hold anything, and those that only
// the labels name, since bad news may be written ahead of its report. Each holds until a reading shows otherwise.
func Inherit(last *readiness.Status, labels map[string]string) Findings {
	f := Findings{byCause: map[readiness.Name]*finding{}, progress: inheritProgress(last)}
	unread := last == nil || last.UpdateState == ""
	f.labelledBehind = unread && labels[wellknown.LabelNodesBehind] == "true"
	for _, c := range table {
		label := labels[wellknown.CauseLabelPrefix+string(c.name)]
		switch cause := last.Cause(c.name); {
		case cause != nil:
			overtaken := label != "" && label != string(cause.Handling)
			inherited := &finding{inherited: true, accepted: cause.Handling == readiness.Accepted && !overtaken}
			inherited.incomplete = overtaken || cause.More || len(cause.Subjects) == 0 || len(cause.Subjects) > maxSubjects
			for _, s := range cause.Subjects[:min(len(cause.Subjects), maxSubjects)] {
				inherited.sightings = append(inherited.sightings, sighting{Subject: subject(s.Name, s.Reason, s.Detail, s.Since)})
			}
			f.byCause[c.name] = inherited
		case label != "":
			f.byCause[c.name] = &finding{inherited: true, incomplete: true}
		}
	}
	return f
}

// Note runs each check whose first source is fresh, since old facts say nothing about the present. It
// returns when a check may give another answer for the same facts, or zero.
func (f *Findings) Note(r Reading, fresh func(*source.Source) bool) (due time.Time) {
	c := cluster{Reading: r}
	for _, check := range table {
		if !fresh(check.needs[0]) {
			continue
		}
		c.found = f.byCause[check.name]
		subjects := check.find(&c)
		if len(subjects) == 0 && (c.found == nil || !check.canTell(r)) {
			continue
		}
		if c.found == nil {
			if c.found = (&finding{unwritten: true}); f.byCause == nil {
				f.byCause = map[readiness.Name]*finding{}
			}
			f.byCause[check.name] = c.found
		}
		decided := c.found.accepted && f.accepted != nil
		if c.found.see(subjects, r.Now); decided && !f.accepted.cause(check, c.found) {
			c.found.accepted, c.found.unwritten = false, true
		}
	}
	f.noteProgress(r, fresh)
	return c.due
}

// canTell reports whether finding nothing means that the cause is absent.
func (c *check) canTell(r Reading) bool { return c.hasFacts(r) && c.whyUnclear(r) == "" }

func (c *check) hasFacts(r Reading) bool {
	return !slices.ContainsFunc(c.needs, func(s *source.Source) bool { return !r.Has(s) })
}

func (c *check) whyUnclear(r Reading) string {
	if c.unclear == nil || !c.hasFacts(r) {
		return ""
	}
	return c.unclear(r.Facts)
}

// see takes in all the subjects that hold now.
func (f *finding) see(subjects []readiness.Subject, now time.Time) {
	before := make(map[string]sighting, len(f.sightings))
	for _, s := range f.sightings {
		before[s.Name] = s
	}
	var next []sighting
	listed := make(map[string]bool, len(subjects))
	for _, subject := range subjects {
		s := sighting{Subject: subject, changedAt: now}
		if old := before[s.Name]; old.Subject == subject && old.goneAt.IsZero() {
			s.changedAt = old.changedAt
		}
		if !listed[s.Name] {
			next, listed[s.Name] = append(next, s), true
		}
	}
	for _, s := range f.sightings {
		if !listed[s.Name] && len(next) < len(subjects)+maxSettling {
			if s.goneAt.IsZero() {
				s.goneAt = now
			}
			next = append(next, s)
		}
	}
	f.sightings, f.inherited = next, false
	if len(subjects) > 0 {
		f.goneAt, f.incomplete = time.Time{}, false
	} else if f.goneAt.IsZero() {
		f.goneAt = now
	}
}

// Unwritten reports whether a cause has been found and not yet published.
func (f *Findings) Unwritten() bool {
	for _, found := range f.byCause {
		if found.unwritten {
			return true
		}
	}
	return false
}

// Written notes that these causes are on the hub. Whatever has gone meanwhile starts to settle now, and
// settling then reports that the findings need another look.
func (f *Findings) Written(status *readiness.Status, now time.Time) (settling bool) {
	for name, found := range f.byCause {
		if cause := status.Cause(name); !found.unwritten || cause == nil || cause.Handling == readiness.Accepted && !found.accepted {
			continue
		}
		if found.unwritten = false; !found.holds() {
			found.goneAt, settling = now, true
		}
		for i := range found.sightings {
			if s := &found.sightings[i]; !s.goneAt.IsZero() {
				s.goneAt, settling = now, true
			}
		}
	}
	return settling
}

// settle forgets what has stayed away for long enough.
func (d *decider) settle() {
	for _, c := range table {
		found := d.findings.byCause[c.name]
		switch {
		case found == nil, found.holds() && found.unwritten && !d.Resync:
		case found.holds():
			found.sightings = slices.DeleteFunc(found.sightings, func(s sighting) bool { return !s.goneAt.IsZero() && d.settled(s.goneAt) })
		case !found.unwritten && d.lasted(found.goneAt, d.Settle), d.Resync && !slices.ContainsFunc(c.needs, d.inTrouble):
			delete(d.findings.byCause, c.name)
		}
	}
	if d.findings.explained(d.last) {
		delete(d.findings.byCause, NotUpgradeable)
	}
}

// settled reports whether a change has lasted long enough to be reported. If not, it asks for another look.
func (d *decider) settled(since time.Time) bool { return d.Resync || d.lasted(since, d.Settle) }
