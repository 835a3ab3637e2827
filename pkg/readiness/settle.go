package readiness

import (
	"slices"
	"time"
)

// Timers remembers since when each change has been waiting to settle. It belongs in memory: in the
// report it would make every flap a write. The zero value starts every wait afresh.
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
)

// settled reports whether a change has lasted long enough to be reported. A change that is not asked
// about in one decision is forgotten, so its wait starts again if it comes back.
func (d *decider) settled(c change) bool {
	if d.settings.Resync {
		return true
	}
	since, waiting := d.oldTimers.waits[c]
	if !waiting {
		since = d.now
	}
	if d.timers.waits == nil {
		d.timers.waits = map[change]time.Time{}
	}
	d.timers.waits[c] = since
	due := since.Add(d.settings.Settle)
	if due.After(d.now) {
		d.lookAgainAt(due)
		return false
	}
	return true
}

func (d *decider) lookAgainAt(due time.Time) {
	if d.lookAgain.IsZero() || due.Before(d.lookAgain) {
		d.lookAgain = due
	}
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
		case i >= 0 && seen[i] != old && d.settled(change{cause.Name, subjectSeen, seen[i]}):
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
