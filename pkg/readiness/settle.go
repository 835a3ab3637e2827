package readiness

import (
	"cmp"
	"slices"
	"time"
)

// Timers remembers since when each change has been waiting to settle. It belongs in memory: in the
// report it would make every flap a write. It is never changed once made, and nil starts every wait afresh.
type Timers struct {
	waits map[change]time.Time
}

// change is one way in which the facts differ from what is reported about a cause.
type change struct {
	cause Name
	kind  changeKind
	// subject is the new value, or only the name of one that has gone.
	subject Subject
}

type changeKind int

const (
	causeGone changeKind = iota
	subjectGone
	subjectSeen
	moreChanged
	// sourceFailing is about a source, which the subject names, and no cause.
	sourceFailing
)

func (d *decider) settled(c change) bool { return d.lasted(c, d.settings.Settle) }

// lasted reports whether a change has lasted long enough to be reported. A change that is not asked
// about in one decision is forgotten, so its wait starts again if it comes back.
func (d *decider) lasted(c change, wait time.Duration) bool {
	if d.settings.Resync || wait == 0 {
		return true
	}
	since := d.now
	if d.oldTimers != nil {
		since = cmp.Or(d.oldTimers.waits[c], since)
	}
	if d.timers == nil {
		d.timers = &Timers{waits: map[change]time.Time{}}
	}
	d.timers.waits[c] = since
	due := since.Add(wait)
	if due.After(d.now) {
		d.lookAgainAt(due)
		return false
	}
	return true
}

func (d *decider) lookAgainAt(due time.Time) { d.lookAgain = earliest(d.lookAgain, due) }

// earliest takes the zero time to mean never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// settleSubjects moves a cause's subjects towards those that are seen now, at a cost of few writes.
// One that has gone or changed is left as it was until that has settled. A new one is named at once,
// except in an update that is going well, where operators and nodes are unhealthy in turn.
func (d *decider) settleSubjects(cause *Cause, seen []Subject, busy bool) {
	more := len(seen) > maxSubjects
	var subjects []Subject
	for _, old := range cause.Subjects {
		switch i := indexOf(seen, old.Name); {
		case i < 0 && d.settled(change{cause.Name, subjectGone, Subject{Name: old.Name}}):
		case i >= 0 && seen[i] != old && (old == seen[i].withoutDetail() || d.settled(change{cause.Name, subjectSeen, seen[i]})):
			// A detail that a full report has shed is no change, and comes back at once.
			subjects = append(subjects, seen[i])
		default:
			subjects = append(subjects, old)
		}
	}
	for _, subject := range seen {
		if len(subjects) < maxSubjects && indexOf(subjects, subject.Name) < 0 &&
			(!busy || len(cause.Subjects) == 0 || d.settled(change{cause.Name, subjectSeen, subject})) {
			subjects = append(subjects, subject)
		}
	}
	if len(subjects) > 0 {
		cause.Subjects = oldest(subjects, maxSubjects)
	}
	if more != cause.More && (more && !busy || d.settled(change{cause: cause.Name, kind: moreChanged})) {
		cause.More = more
	}
}

func indexOf(subjects []Subject, name string) int {
	return slices.IndexFunc(subjects, func(s Subject) bool { return s.Name == name })
}
