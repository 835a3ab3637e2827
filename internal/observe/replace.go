package observe

import (
	"slices"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
	"github.com/spokewatch/spokewatch/pkg/report"
)

func assembleReplace(s *Snapshot, k *knowledge) {
	switch {
	case k.has(source.Etcd):
		s.EtcdHealth = k.facts.EtcdHealth
	case k.facts.Hosted():
		s.EtcdHealth = &etcd.Health{}
	}
}

func mergeReplace(m *merger) bool {
	facts := replace.Facts{Current: m.next.State == report.Current, Resync: m.Resync, Nodes: m.seen.Zones, Health: m.seen.EtcdHealth}
	if m.next.Etcd != nil {
		facts.Etcd = *m.next.Etcd
	}
	if seen := m.seen.Readiness; seen != nil {
		facts.Pools = excusePassingTrouble(seen.Pools, m.next.Readiness)
		if seen.Version != nil {
			facts.Updating = new(seen.Version.Updating())
		}
	}
	m.next.Replace = replace.Decide(m.next.Replace, facts)
	return m.seen.Zones != nil
}

// excusePassingTrouble gives the pools the grace that the verdicts on updates give them, so that a
// short outage costs no write. Until it ends they count as yet to answer, which opens no verdict.
func excusePassingTrouble(pools readiness.Source[readiness.Pools], decided *readiness.Status) readiness.Source[readiness.Pools] {
	unchecked := decided != nil && slices.ContainsFunc(decided.Unchecked, func(u readiness.Unchecked) bool { return u.Source == readiness.PoolsSource })
	if unchecked && pools.Facts == nil && pools.Problem == "" {
		// A link that keeps dropping never gets as far as an answer, good or bad.
		pools.Problem = "It has not answered."
	}
	if !pools.Passing || decided == nil || unchecked || pools.Facts != nil && pools.Facts.ControlPlaneUpdating {
		return pools
	}
	return readiness.Source[readiness.Pools]{}
}
