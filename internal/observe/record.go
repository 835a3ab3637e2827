// Package observe reads one OpenShift cluster, and says what has been learnt. It runs on the hub, or
// wherever `spokewatch inspect` does, and knows nothing of Hive.
//
// Each cluster has one Record, which outlives connections. A Link's readers write into it: a read sets
// facts, and a failure never does. Condition and Report turn a record and the time into what is published.
package observe

import (
	"slices"
	"sync"
	"time"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/timing"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

const (
	// A large fleet's first dials wait in line. What a new process finds on the hub may stand for this
	// long, or a restart would write twice to every cluster at the end of the line.
	maxFirstWait = 4 * time.Minute
	// After a dial, writes wait this long for every source to answer, so that one write is enough.
	answerPatience = 3 * time.Second
)

// Record is all that is known of one cluster. Whoever uses it holds its lock, and no method waits.
type Record struct {
	sync.Mutex
	// Last is the last report, which stands for whatever has not been read. Its owner keeps it up to date.
	Last     report.Report
	Findings checks.Findings
	// NewsAt is when a watch brought the oldest change that is not yet written, or zero.
	NewsAt time.Time

	facts source.Facts
	// sources is in the order of source.All.
	sources []sourceState
	// grace is how long a failure must last to count.
	grace time.Duration

	// link alone may write into the record. It is nil while the cluster is not dialled.
	link *Link
	// dialledAt is when the link last began to connect, or zero while it waits for its first turn.
	dialledAt time.Time
	// resync is true from a resync until its outcome has been taken. A failure gets no grace then.
	resync bool
}

// NewRecord starts from what is stored on the hub. Nothing in it counts as read, so it opens no gate.
func NewRecord(stored report.Report, labels map[string]string, grace time.Duration, now time.Time) *Record {
	r := &Record{grace: grace, sources: make([]sourceState, len(source.All))}
	r.Inherit(stored, labels)
	r.allowFirstDial(now)
	return r
}

// Inherit takes a stored report for the last one.
func (r *Record) Inherit(stored report.Report, labels map[string]string) {
	r.Last, r.Findings = stored, checks.Inherit(stored.Readiness, labels)
	if last := stored.Etcd; last != nil {
		// These hardly ever change, and give the other sources their meaning.
		r.facts.Topology, r.facts.DelayedBootstrap = last.Topology, last.Strategy == etcd.DelayedHA || last.Strategy == etcd.DelayedTwoNode
	}
}

// Heed takes from the report on the hub what the record lacks, as after a restore or beside another agent: all of
// it if the record has no facts, and otherwise the causes whose sources this process is not following.
func (r *Record) Heed(published report.Report, labels map[string]string, now time.Time) {
	read := slices.ContainsFunc(r.sources, func(s sourceState) bool { return !s.readAt.IsZero() })
	if !read && r.Last.Upgrade == nil && published.Upgrade != nil {
		r.Inherit(published, labels)
	} else if published.ClusterID == r.Last.ClusterID {
		r.Findings.Adopt(published.Readiness, func(s *source.Source) bool { return r.good(s, now) })
	}
}

func (r *Record) allowFirstDial(now time.Time) {
	for i := range r.sources {
		r.sources[i].goodUntil = timing.Earliest(r.sources[i].goodUntil, now.Add(max(maxFirstWait, r.life(probeInterval))))
	}
}

// Disconnect ends the link's say. The facts stay, and vouch for nothing until they are read again.
func (r *Record) Disconnect() {
	r.link, r.resync = nil, false
	for i := range r.sources {
		r.sources[i] = sourceState{readAt: r.sources[i].readAt}
	}
}

// Answered reports whether every source has been read since the last dial, or has failed for long enough to count.
func (r *Record) Answered() bool {
	return !slices.ContainsFunc(source.All, func(s *source.Source) bool {
		return r.needs(s) && !r.state(s).followed && !r.state(s).failedOnDial
	})
}

// Answering returns until when it is worth waiting for more answers before a write that closes no gate.
// That is the zero time while the link waits for its turn to dial.
func (r *Record) Answering(now time.Time) (until time.Time, waiting bool) {
	if r.link == nil || r.Answered() {
		return time.Time{}, false
	}
	if r.dialledAt.IsZero() {
		return time.Time{}, true
	}
	until = r.dialledAt.Add(answerPatience)
	return until, now.Before(until)
}

// EndResync gives failures their grace again.
func (r *Record) EndResync() { r.resync = false }

// Inherits reports whether anything still rests on what was found on the hub.
func (r *Record) Inherits(now time.Time) bool {
	return slices.ContainsFunc(source.All, func(s *source.Source) bool { return !r.has(s) && !r.expired(s, now) })
}

// Upgrade returns what ClusterVersion says, with its whole message, and when the connection that read it
// was dialled. It returns nil unless that is the present one.
func (r *Record) Upgrade() (*upgrade.Status, time.Time) {
	if read := r.state(source.ClusterVersion).readAt; r.link == nil || r.dialledAt.IsZero() || read.Before(r.dialledAt) {
		return nil, time.Time{}
	}
	return new(r.facts.Version.Upgrade), r.dialledAt
}

// FailingSince is when the cluster began to fail, or zero.
func (r *Record) FailingSince() time.Time { return r.state(source.Infrastructure).failingSince }

// land takes in a source's new facts. The checks run before and after, so that a cause is found however
// briefly it holds and however late the record is looked at.
func (r *Record) land(s *source.Source, apply func(*source.Facts), now time.Time) {
	r.runChecks(nil, now)
	apply(&r.facts)
	r.state(s).readAt = now
	r.runChecks(s, now)
}

// runChecks returns when a check may give another answer for the same facts, or zero.
func (r *Record) runChecks(justRead *source.Source, now time.Time) time.Time {
	return r.Findings.Note(r.reading(now), func(s *source.Source) bool { return s == justRead || r.good(s, now) })
}

func (r *Record) reading(now time.Time) checks.Reading {
	return checks.Reading{Facts: &r.facts, Has: r.has, Now: now, LastZones: r.Last.Zones}
}

// startAfresh forgets all that is known of one cluster, in favour of another.
func (r *Record) startAfresh(now time.Time) {
	r.Last, r.Findings, r.facts = report.Report{}, checks.Findings{}, source.Facts{}
	for i := range r.sources {
		r.sources[i] = sourceState{goodUntil: now.Add(r.life(probeInterval))}
	}
}
