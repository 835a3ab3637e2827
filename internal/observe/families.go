package observe

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// families has one row for each family of labels. A row may use what the rows above it have decided.
var families = []struct {
	name report.Family
	// assemble fills in the family's part of a snapshot, if its sources are read.
	assemble func(*Snapshot, *knowledge)
	// merge updates the family's part of the report, and reports whether the snapshot had that part.
	merge func(*merger) (read bool)
}{
	{report.UpgradeFamily, assembleUpgrade, mergeUpgrade},
	{report.ZonesFamily, assembleZones, mergeZones},
	{report.EtcdFamily, assembleEtcd, mergeEtcd},
	{report.ReadinessFamily, assembleReadiness, mergeReadiness},
	{report.ReplaceFamily, assembleReplace, mergeReplace},
}

// Settings are what a decision needs besides the spoke's facts and the last report.
type Settings struct {
	// Pin is the pinned-zone label, or empty.
	Pin string
	// PinRequest is the pin-zone annotation, or nil.
	PinRequest *string
	// Labels are those that the cluster has now. They matter only for a family that is inherited.
	Labels map[string]string
	// Accept is the accept annotation, or empty.
	Accept string
	Policy Policy
	// Resync is true if the snapshot is the outcome of a resync, at which nothing waits to settle.
	Resync bool
	// Timers are those of the last call's Waits, or nil.
	Timers *readiness.Timers
	Now    time.Time
}

// merger is one call of Merge. next starts as the last report.
type merger struct {
	Settings
	seen Snapshot
	next report.Report
	// inherited are the families that the last report could not speak for.
	inherited []report.Family
	waits     Waits
}

// Merge lays the snapshot's facts over the last report, which may be zero. A family that the
// snapshot lacks keeps its last known facts. The state is left as it was, since only the caller
// knows whether trouble has lasted long enough to count. Merge is pure.
func (s Snapshot) Merge(last report.Report, settings Settings) (report.Report, Waits) {
	m := &merger{Settings: settings, seen: s, next: last, inherited: last.Inherited}
	m.next.Schema, m.next.Inherited = report.Schema, nil
	if s.ClusterID != nil {
		m.next.ClusterID = *s.ClusterID
	}
	for _, family := range families {
		if read := family.merge(m); !read && slices.Contains(last.Inherited, family.name) {
			m.next.Inherited = append(m.next.Inherited, family.name)
		}
	}
	slices.Sort(m.next.Inherited)
	return m.next, m.waits
}

func (k *knowledge) snapshot() Snapshot {
	snapshot := Snapshot{Condition: k.condition(), Pending: k.awaitsOptional(), ClusterID: k.facts.ClusterID}
	for _, family := range families {
		family.assemble(&snapshot, k)
	}
	return snapshot
}

func assembleUpgrade(s *Snapshot, k *knowledge) {
	if !k.has(source.ClusterVersion) {
		return
	}
	status := *k.facts.Upgrade
	if s.Upgrade, s.OperatorsRead = &status, true; status.Upgradeable == upgrade.Allowed {
		return
	}
	if s.OperatorsRead = k.has(source.ClusterOperators); s.OperatorsRead {
		status = status.WithOperators(k.facts.Operators.BlockingReasons())
	} else if failure := k.stateOf(source.ClusterOperators).readFailure; failure != nil && !failure.Transient() {
		status.OperatorsProblem = "ClusterOperators cannot be read: " + failure.Error() + "."
	}
}

func mergeUpgrade(m *merger) bool {
	if m.seen.Upgrade == nil {
		return false
	}
	last, next := m.next.Upgrade, *m.seen.Upgrade
	if m.next.Upgrade = &next; last == nil || next.Upgradeable == upgrade.Allowed {
		return true
	}
	if last.MessageDigest == next.MessageDigest {
		// At most the order of the lines is new, which is not worth a write.
		next.Message, next.MessageCut = last.Message, last.MessageCut
	}
	if !m.seen.OperatorsRead {
		if next.BlockingOperators = last.BlockingOperators; next.Reason == last.Reason {
			next.OperatorReason = last.OperatorReason
		}
		if next.OperatorsProblem == "" {
			next.OperatorsProblem = last.OperatorsProblem
		}
	}
	return true
}

func assembleZones(s *Snapshot, k *knowledge) {
	if k.has(source.Infrastructure, source.Nodes) {
		s.Zones = &zone.Cluster{Nodes: k.facts.Nodes, Groups: k.facts.NodeGroups, Topology: k.facts.Topology, Platform: k.facts.Platform}
	}
}

func mergeZones(m *merger) bool {
	record := zone.Record{Pin: m.Pin, Request: m.PinRequest, Last: m.next.Zones}
	if m.seen.Zones == nil {
		m.next.Zones = zone.Revise(record)
		return false
	}
	m.next.Zones = new(zone.Decide(*m.seen.Zones, record))
	return true
}

func assembleEtcd(s *Snapshot, k *knowledge) {
	if k.has(source.Infrastructure) && (k.facts.Hosted() || k.has(source.Etcd, source.EtcdNamespace)) {
		s.Etcd = new(etcd.Decide(etcd.Cluster{Topology: k.facts.Topology, Delayed: k.facts.DelayedBootstrap, Operator: k.facts.Etcd}))
	}
}

func mergeEtcd(m *merger) bool {
	if m.seen.Etcd != nil {
		m.next.Etcd = m.seen.Etcd
	}
	return m.seen.Etcd != nil
}
