package observe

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
	// unpublished has the sources that have given facts since the last snapshot, even facts that wait with a failure.
	unpublished []*sourceState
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
	p.changed, p.unpublished, p.failed = false, nil, p.failed && !failed
	snapshot := k.snapshot()
	// A repeated failure is published too, since it tells the caller that the trouble goes on.
	if !failed && reflect.DeepEqual(p.last, &snapshot) {
		return nil
	}
	p.last = &snapshot
	return p.last
}

// flush returns a snapshot with the facts that still wait, or nil. It is for when they are about to be
// lost, as they may hold a block. Its failures may pass whatever they are, since nothing has judged them yet.
func (p *publisher) flush(k *knowledge) *Snapshot {
	if len(p.unpublished) == 0 {
		return nil
	}
	snapshot := k.snapshot()
	snapshot.Transient = true
	p.last, p.unpublished = &snapshot, nil
	return p.last
}

func (p *publisher) mayBegin(k *knowledge, now time.Time) bool {
	if k.inRound() {
		return !now.Before(p.firstBy) && k.hasRequiredFacts()
	}
	return !k.awaitsOptional() || !now.Before(p.firstBy)
}
