package observe

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/clusterversion"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/internal/timing"
	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

// Settings are what a report depends on besides the record.
type Settings struct {
	Condition Condition
	// Labels and Annotations are those that the cluster has on the hub.
	Labels, Annotations map[string]string
	// Pin is the zone that the cluster is pinned to, or empty. PinRequest is the pin-zone annotation, or nil.
	Pin        string
	PinRequest *string
	// HoldPin keeps the agent from setting or releasing a pin of its own accord.
	HoldPin bool
	Policy  checks.Policy
	// Resync is true for the outcome of a resync, at which nothing waits to settle.
	Resync bool
}

// Report lays the facts over the last report, so that whatever has not been read stays as it was. It also
// returns when the same record may give another report, or zero. It changes only the record's Findings.
func (r *Record) Report(settings Settings, now time.Time) (next report.Report, lookAgain time.Time) {
	next = r.Last
	next.Schema = report.Schema
	next.State, next.Reason, next.Message = settings.Condition.State, settings.Condition.Reason, settings.Condition.Message
	next.Upgrade, next.Etcd = r.upgradeStatus(), r.etcdStatus(next.State)

	nodes, pin := r.nodes(now), zoning.Record{Pin: settings.Pin, Request: settings.PinRequest, Last: r.Last.Zones}
	if nodes == nil {
		next.Zones = zoning.Revise(pin)
	} else {
		nodes.Old = nodes.Old || settings.HoldPin
		next.Zones = new(zoning.Decide(*nodes, pin))
	}

	checksDue, unchecked := r.runChecks(nil, now), r.unchecked(now)
	next.Readiness, lookAgain = r.Findings.Decide(r.Last.Readiness, r.reading(now), checks.Settings{
		Policy: settings.Policy, Annotations: settings.Annotations, Resync: settings.Resync, Unchecked: unchecked,
	})
	next.Replace = r.replaceStatus(nodes, next.Etcd, unchecked)

	if next.State == report.Current {
		r.holdVerdicts(&next, settings.Labels, now)
	} else {
		next = next.WithoutVerdicts()
	}
	return next, timing.Earliest(lookAgain, checksDue)
}

// NextExpiry is when a source will next expire unless more is heard of it, or zero.
func (r *Record) NextExpiry(now time.Time) (next time.Time) {
	for _, s := range source.All {
		if r.needs(s) && !r.expired(s, now) {
			next = timing.Earliest(next, r.state(s).goodUntil)
		}
	}
	return next
}

// hasAll reports whether a family may follow these sources: each has been read, and none was failing
// when another was.
func (r *Record) hasAll(sources ...*source.Source) bool {
	return !slices.ContainsFunc(sources, func(s *source.Source) bool {
		failing := r.state(s).failingSince
		return !r.has(s) || r.needs(s) && !failing.IsZero() && slices.ContainsFunc(sources, func(other *source.Source) bool {
			return other != s && r.state(other).readAt.After(failing)
		})
	})
}

func (r *Record) upgradeStatus() *upgrade.Status {
	if !r.has(source.ClusterVersion) {
		return r.Last.Upgrade
	}
	last, next := cmp.Or(r.Last.Upgrade, &upgrade.Status{}), r.facts.Version.Upgrade
	if next.Upgradeable == upgrade.Allowed {
		return &next
	}
	if last.MessageDigest == next.MessageDigest {
		// At most the order of the lines is new, which is not worth a write.
		next.Message, next.MessageCut = last.Message, last.MessageCut
	}
	if r.has(source.ClusterOperators) {
		reasons := map[string]string{}
		for _, operator := range r.facts.Operators {
			if objection := operator.Conditions.Find("Upgradeable", metav1.ConditionFalse); objection != nil {
				reasons[operator.Name] = objection.Reason
			}
		}
		next = clusterversion.WithOperators(next, reasons)
	} else if next.BlockingOperators, next.OperatorsProblem = last.BlockingOperators, last.OperatorsProblem; next.Reason == last.Reason {
		next.OperatorReason = last.OperatorReason
	}
	if state := r.state(source.ClusterOperators); state.problem != nil && !state.problem.Transient() && r.state(source.Infrastructure).followed {
		next.OperatorsProblem = "ClusterOperators cannot be read: " + state.problem.Error() + "."
	} else if !state.followed {
		next.OperatorsProblem = last.OperatorsProblem
	}
	return &next
}

// nodes returns nil unless the zones may follow their sources.
func (r *Record) nodes(now time.Time) *zoning.Cluster {
	if !r.hasAll(source.Infrastructure, source.Nodes) {
		return nil
	}
	return &zoning.Cluster{
		Nodes: r.facts.Nodes.Layout, Groups: r.facts.Nodes.Groups, Topology: r.facts.Topology, Platform: r.facts.Platform,
		Old: !r.good(source.Infrastructure, now) || !r.good(source.Nodes, now),
	}
}

// hasEtcdFacts reports whether this process has read all that the etcd labels rest on.
func (r *Record) hasEtcdFacts() bool {
	return r.hasAll(source.Infrastructure, source.Etcd, source.EtcdNamespace)
}

func (r *Record) etcdStatus(state report.State) *etcd.Status {
	// While the state is current its label is a gate, so bad news cannot wait for the family's other sources.
	if !r.hasEtcdFacts() && (state != report.Current || r.Last.Etcd == nil || !r.has(source.Etcd)) {
		return r.Last.Etcd
	}
	return new(quorum.Decide(quorum.Cluster{Topology: r.facts.Topology, Delayed: r.facts.DelayedBootstrap, Operator: r.facts.Etcd}))
}

func (r *Record) replaceStatus(nodes *zoning.Cluster, members *etcd.Status, unchecked map[readiness.SourceName]string) *replace.Status {
	facts := quorum.ReplaceFacts{Nodes: nodes, Etcd: *cmp.Or(members, &etcd.Status{})}
	_, facts.PoolsUnchecked = unchecked[source.Pools.Name]
	_, facts.VotersUnchecked = unchecked[source.Voters.Name]
	if r.has(source.Voters) {
		facts.Voters = &r.facts.Voters
	}
	if r.has(source.Etcd) {
		facts.Health = &r.facts.EtcdHealth
	}
	if r.has(source.ClusterVersion) {
		facts.Updating = &r.facts.Version.Updating
	}
	if r.has(source.Pools) {
		facts.PoolRolling = new(slices.ContainsFunc(r.facts.Pools, func(p source.Pool) bool { return p.ControlPlane() && p.MayReboot() }))
	}
	return quorum.Replace(r.Last.Replace, facts)
}

// unchecked says why each optional source that has expired cannot be read. One that is in doubt keeps the
// last word on it, as do all while the state tells of trouble with the whole cluster.
func (r *Record) unchecked(now time.Time) map[readiness.SourceName]string {
	problems, last := map[readiness.SourceName]string{}, cmp.Or(r.Last.Readiness, &readiness.Status{}).Unchecked
	for _, s := range source.All {
		switch failure := r.trouble(s, now); {
		case s.Required || s.Advisory || r.good(s, now):
		case !r.expired(s, now) || r.expired(source.Infrastructure, now):
			if i := slices.IndexFunc(last, func(u readiness.Unchecked) bool { return u.Source == s.Name }); i >= 0 {
				problems[s.Name] = last[i].Problem
			}
		case failure == nil:
			problems[s.Name] = checks.NoAnswer
		case failure.Reason == remote.Forbidden && failure.Advice == "":
			problems[s.Name] = "Access is forbidden. Let the agent's user on the cluster " + s.RightsInWords() + "."
		default:
			problems[s.Name] = "It cannot be followed: " + failure.Error() + ". " + failure.Remedy()
		}
	}
	return problems
}
