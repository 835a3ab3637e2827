package spoke

import (
	"slices"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/spoke/internal/remote"
	"github.com/spokewatch/spokewatch/spoke/internal/source"
)

func assembleReadiness(s *Snapshot, k *knowledge) {
	facts := &readiness.Facts{
		Operators: optional(k, source.ClusterOperators, k.facts.Operators),
		Pools:     optional(k, source.Pools, k.facts.Pools),
		Gates:     optional(k, source.Gates, k.facts.Gates),
		Budgets:   optional(k, source.Budgets, k.facts.Budgets),
		APIs:      optional(k, source.APIs, k.facts.APIs),
	}
	if k.has(source.ClusterVersion) {
		facts.Version = k.facts.Version
	}
	if k.has(source.Infrastructure) {
		facts.Topology = new(k.facts.Topology)
	}
	if k.has(source.Nodes) {
		facts.Nodes = new(k.facts.NotReadyNodes)
	}
	if k.has(source.Etcd) {
		facts.Etcd = new(k.facts.Etcd)
	}
	s.Readiness = facts
}

// optional describes an optional source whose latest facts are these.
func optional[T any](k *knowledge, from *source.Source, facts *T) (described readiness.Source[T]) {
	if k.has(from) {
		described.Facts = facts
	}
	switch failure := k.stateOf(from).failure(); {
	case failure == nil:
	case failure.Reason == remote.Forbidden:
		described.Problem = "Access is forbidden. Let the agent's user on the cluster " + from.Rights + "."
	default:
		described.Problem, described.Passing = "It cannot be followed: "+failure.Error()+". "+failure.Remedy(), failure.Transient()
	}
	return described
}

func mergeReadiness(m *merger) bool {
	var facts readiness.Facts
	if m.seen.Readiness != nil {
		facts = *m.seen.Readiness
	}
	accepted, _ := readiness.ParseAccept(m.AcceptEverywhere) // Whoever sets it has checked it.
	decision := readiness.Decide(m.next.Readiness, facts, readiness.Settings{
		Current: m.next.State == report.Current, Resync: m.Resync,
		Accept: accepted, AcceptAnnotation: m.Accept, Settle: m.Settle, Grace: m.Grace,
	}, m.Timers, m.Now)
	if decision.Incomplete && slices.Contains(m.inherited, report.ReadinessFamily) {
		// A cause's label was found with no report behind it, and its source may be the one still missing.
		m.next.Readiness = nil
		return false
	}
	m.next.Readiness, m.waits = decision.Status, Waits{Timers: decision.Timers, LookAgain: decision.LookAgain}
	return true
}
