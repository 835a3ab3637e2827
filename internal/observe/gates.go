package observe

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// There is one rule for every gate. It is closed by a cause, or by the expiry of a source that it needs.
// It opens only while every source that it needs is good. In between, it stays as it is on the hub.

// Vouches reports whether every source that a gate needs is good, so that the gate may open.
func (r *Record) Vouches(gate string, now time.Time) bool {
	return len(r.awaited(r.neededBy(gate), now)) == 0
}

// UnreadGates lists the gates that are facts, and whose sources this process has yet to read.
func (r *Record) UnreadGates() (gates []string) {
	if !r.has(source.ClusterVersion) {
		gates = append(gates, wellknown.LabelUpgradeable)
	}
	if !r.hasEtcdFacts() {
		gates = append(gates, wellknown.LabelEtcdSafeToScale)
	}
	return gates
}

func (r *Record) neededBy(gate string) []*source.Source {
	switch gate {
	case wellknown.LabelUpgradeReady:
		return r.Findings.Needs(readiness.Minor)
	case wellknown.LabelPatchReady:
		return r.Findings.Needs(readiness.Patch)
	case wellknown.LabelReplaceReady:
		return append(r.required(), source.Pools, source.Voters)
	}
	return r.required()
}

// awaited returns those of the sources that are not good.
func (r *Record) awaited(sources []*source.Source, now time.Time) []*source.Source {
	return slices.DeleteFunc(slices.Clone(sources), func(s *source.Source) bool { return r.good(s, now) })
}

// holdVerdicts makes unknown each verdict that the facts would raise while a source that it needs is in
// doubt. Permitting another release is raising it too.
func (r *Record) holdVerdicts(next *report.Report, labels map[string]string, now time.Time) {
	for _, verdict := range []struct {
		kind         readiness.Kind
		gate, target string
	}{
		{readiness.Minor, wellknown.LabelUpgradeReady, wellknown.LabelUpgradeTarget},
		{readiness.Patch, wellknown.LabelPatchReady, wellknown.LabelPatchTarget},
	} {
		was, is := r.Last.Readiness.Answer(verdict.kind), next.Readiness.Answer(verdict.kind)
		stands := string(was.Ready) == labels[verdict.gate] && (was.Ready == is.Ready || was.Ready == readiness.Ready) &&
			(is.Target == "" || text.LabelValue(is.Target) == labels[verdict.target]) &&
			(was.Older || !slices.ContainsFunc(is.Recommended, func(version string) bool { return !slices.Contains(was.Recommended, version) }))
		if !stands && (is.Ready == readiness.Ready || is.Ready == readiness.NoTarget) {
			r.Findings.Await(next.Readiness, r.awaited(r.neededBy(verdict.gate), now))
		}
	}
	stands := r.Last.Replace != nil && r.Last.Replace.Ready == readiness.Ready && labels[wellknown.LabelReplaceReady] == string(readiness.Ready)
	if !stands && next.Replace != nil && next.Replace.Ready == readiness.Ready && !r.Vouches(wellknown.LabelReplaceReady, now) {
		next.Replace.Ready, next.Replace.Reasoning = readiness.Unknown, "A source has not answered yet."
	}
}
