package observe

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Policy is what an agent applies to the verdicts of all its clusters.
type Policy struct {
	// Accept has the causes that hold back no update, separated by commas. Names that cannot be accepted are ignored.
	Accept string
	// Settle is how long a cause must stay away before it goes.
	Settle time.Duration
	// Grace is how long an optional source may be in passing trouble before it counts as unchecked.
	Grace time.Duration
}

// Waits are the changes that a report does not show yet, since they have not lasted long enough.
type Waits struct {
	Timers *readiness.Timers
	// LookAgain is when the same snapshot may give another report, or the zero time if it never will.
	LookAgain time.Time
}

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
		facts.Nodes = new(k.facts.NotReady)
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
	accepted, _ := readiness.ParseAccept(m.Policy.Accept) // Whoever sets it has checked it.
	settings := readiness.Settings{
		Current: m.next.State == report.Current, Resync: m.Resync,
		Accept: accepted, AcceptAnnotation: m.Accept, Settle: m.Policy.Settle, Grace: m.Policy.Grace,
	}
	inherited := slices.Contains(m.inherited, report.ReadinessFamily)
	if inherited {
		settings.Labelled = slices.DeleteFunc(readiness.Names(), func(name readiness.Name) bool {
			return m.Labels[wellknown.CauseLabelPrefix+string(name)] == ""
		})
	}
	decision := readiness.Decide(m.next.Readiness, facts, settings, m.Timers, m.Now)
	m.next.Readiness, m.waits = decision.Status, Waits{Timers: decision.Timers, LookAgain: decision.LookAgain}
	if inherited && facts.Version == nil {
		// The targets and the channel were found with no report behind them, and only ClusterVersion can replace them.
		m.next.Readiness = nil
		return false
	}
	return true
}
