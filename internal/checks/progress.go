package checks

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// DefaultStallAfter is how long an update may make no progress, unless told otherwise.
const DefaultStallAfter = 90 * time.Minute

var progressSources = []*source.Source{source.ClusterVersion, source.ClusterOperators, source.Pools, source.Nodes}

// progress times how long an update has stood still. The time stays in memory, since in the report each node
// would be a write. Only a stall is stored, with the counts that will show its end.
type progress struct {
	// best is how far the update has come, or nil before the first look.
	best *readiness.Progress
	// to is the release that the counts are about.
	to string
	// updated is how many machines were at the last look, and rolling names the nodes that were being updated.
	updated int
	rolling []string

	// still leaves out the time in which the agent could not see. lookedAt is zero during such a time.
	still    time.Duration
	lookedAt time.Time
	// stalledAt is set from a stall until the next progress.
	stalledAt *readiness.Progress
}

func inheritProgress(last *readiness.Status) (p progress) {
	if last == nil || last.Update == nil || last.Update.StalledAt == nil {
		return p
	}
	p.best, p.stalledAt, p.to = new(*last.Update.StalledAt), last.Update.StalledAt, last.Update.To
	for _, node := range last.Update.Nodes {
		if node.Doing.IsUpdate() {
			p.rolling = append(p.rolling, node.Name)
		}
	}
	return p
}

func (f *Findings) noteProgress(r Reading, fresh func(*source.Source) bool) {
	p := &f.progress
	if !f.byCause[Updating].holds() && !f.byCause[PoolUpdating].holds() {
		*p = progress{}
		return
	}
	if !p.lookedAt.IsZero() {
		p.still += r.Now.Sub(p.lookedAt)
	}
	if p.lookedAt = (time.Time{}); slices.ContainsFunc(progressSources, func(s *source.Source) bool { return !fresh(s) }) {
		return
	}
	if p.lookedAt = r.Now; p.advance(r.Facts) {
		p.still, p.stalledAt = 0, nil
	}
}

// advance reports whether an operator has reached the new version or a node has finished, or another update has begun.
func (p *progress) advance(f *source.Facts) bool {
	now, updated := readiness.Progress{}, 0
	for _, operator := range f.Operators {
		if operator.Version != "" && operator.Version == f.Version.Latest.To {
			now.OperatorsDone++
		}
	}
	for _, pool := range f.Pools {
		// A paused pool is counted too, so that pausing one is no progress.
		updated, now.MachinesLeft = updated+pool.Updated, now.MachinesLeft+pool.Machines-pool.Updated
	}
	var rolling []string
	for _, node := range f.Nodes.Held {
		if node.Rolling {
			rolling = append(rolling, node.Name)
		}
	}
	moved := p.best == nil || p.to != "" && p.to != f.Version.Latest.To || now.OperatorsDone > p.best.OperatorsDone || now.MachinesLeft < p.best.MachinesLeft ||
		slices.ContainsFunc(p.rolling, func(name string) bool { _, still := slices.BinarySearch(rolling, name); return !still })
	// A node that joins is left for a moment and then updated, which is no progress. So only a new
	// configuration, which takes machines out of the updated ones, may raise the mark.
	if !moved && updated >= p.updated {
		now.MachinesLeft = p.best.MachinesLeft
	}
	p.best, p.to, p.updated, p.rolling = &now, f.Version.Latest.To, updated, rolling
	return moved
}

func operatorsBehind(f *source.Facts) (names []string) {
	for _, operator := range f.Operators {
		if operator.Version != "" && operator.Version != f.Version.Latest.To {
			names = append(names, operator.Name)
		}
	}
	return names
}

// standsStill reports whether nothing has progressed for too long. If not, it asks for a look when that would be so.
func (d *decider) standsStill() bool {
	switch p := &d.findings.progress; {
	case d.StallAfter == 0:
		p.stalledAt = nil
	case p.stalledAt == nil && !p.lookedAt.IsZero() && d.lasted(p.lookedAt.Add(-p.still), d.StallAfter):
		p.stalledAt = p.best
	}
	return d.findings.progress.stalledAt != nil
}
