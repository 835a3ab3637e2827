package spoke

import (
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/replace"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/spoke/internal/source"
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
	facts := replace.Facts{Current: m.next.State == report.Current, Nodes: m.seen.Zones, Health: m.seen.EtcdHealth}
	if m.next.Etcd != nil {
		facts.Etcd = *m.next.Etcd
	}
	if m.seen.Upgrade != nil {
		facts.Updating = &m.seen.Upgrade.Updating
	}
	m.next.Replace = replace.Decide(m.next.Replace, facts)
	return m.seen.Zones != nil
}
