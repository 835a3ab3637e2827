package spoke

import (
	"reflect"
	"time"
)

// The first snapshot waits for every source, so that a new cluster costs one write. This bounds how
// long a slow one may hold up the others.
const firstSnapshotPatience = 3 * time.Second

// publisher decides when a session has a snapshot worth handing on.
type publisher struct {
	// last is nil until the first snapshot.
	last *Snapshot
	// firstBy is when the first snapshot stops waiting for slow sources.
	firstBy time.Time
	// changed and failed are true if a source has given facts, or has failed, since the last snapshot.
	changed, failed bool
	// unpublished is true if any facts have been read since the last snapshot, even those that wait with a failure.
	unpublished bool
}

func (p *publisher) note(failed bool) {
	p.changed, p.failed = p.changed || !failed, p.failed || failed
}

// next returns the snapshot to publish now, or nil.
func (p *publisher) next(k *knowledge, now time.Time) *Snapshot {
	// A failure waits for the rest of its round, which may show that the whole cluster is down.
	failed := p.failed && !k.inRound()
	if !p.changed && !failed || p.last == nil && !p.mayBegin(k, now) {
		return nil
	}
	p.changed, p.unpublished, p.failed = false, false, p.failed && !failed
	snapshot := k.snapshot()
	// A repeated failure is published too, since it tells the caller that the trouble goes on.
	if !failed && reflect.DeepEqual(p.last, &snapshot) {
		return nil
	}
	p.last = &snapshot
	return p.last
}

// parting returns the last snapshot of a session that ends in an outage, or nil. Its facts may hold a
// block. Its failures may pass whatever they are, since only the next connection can tell.
func (p *publisher) parting(k *knowledge) *Snapshot {
	if !p.unpublished || p.last == nil {
		return nil
	}
	snapshot := k.snapshot()
	snapshot.Transient = true
	return &snapshot
}

func (p *publisher) mayBegin(k *knowledge, now time.Time) bool {
	if k.inRound() {
		// Until a required source has been read, it may yet be the whole cluster that is down.
		return !now.Before(p.firstBy) && k.any(func(s *sourceState) bool { return s.Required && s.hasFacts() })
	}
	return !k.awaitsOptional() || !now.Before(p.firstBy)
}
