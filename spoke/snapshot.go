package spoke

import (
	"fmt"
	"slices"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/zone"
	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

// Snapshot is what a session knows. A family is nil unless all of its sources are read.
// Nothing that it points to is ever changed.
type Snapshot struct {
	Condition
	Upgrade *upgrade.Status
	// OperatorsRead is true once Upgrade.BlockingOperators has been filled in.
	OperatorsRead bool
	Zones         *zone.Cluster
	Etcd          *etcd.Status
}

// Condition is how well a cluster can be read. The same trouble always gives the same text.
type Condition struct {
	State           report.State
	Reason, Message string
	// Transient is true of trouble that may be a passing outage.
	Transient bool
	// Incomplete is true while a slow source's first read is still under way.
	Incomplete bool
	// RetryAfter is how long the cluster asked to be left alone.
	RetryAfter time.Duration
}

// IsNoAnswer reports whether a Reason is one of the ways in which a cluster gives no answer at all.
// A dead cluster wanders between them.
func IsNoAnswer(reason string) bool {
	return slices.Contains([]remote.Reason{
		remote.ConnectionRefused, remote.ConnectionLost, remote.TimedOut, remote.NoRoute, remote.DNSFailure,
	}, remote.Reason(reason))
}

func clusterCondition(failure *remote.Failure) Condition {
	state := report.Unreachable
	if failure.Reason == remote.Unauthorized || failure.Reason == remote.Forbidden {
		state = report.Unauthorized
	}
	return Condition{
		State: state, Reason: string(failure.Reason), Transient: failure.Transient(), RetryAfter: failure.RetryAfter,
		Message: fmt.Sprintf("The cluster's API server cannot be read: %s. %s", failure, failure.Remedy()),
	}
}

// facts are all that a session keeps of a cluster's objects.
type facts struct {
	upgrade  *upgrade.Status
	nodes    []zone.Node
	operator etcd.Operator
	topology configv1.TopologyMode
	platform configv1.PlatformType
	delayed  bool
}

func (s *session) snapshot() Snapshot {
	snapshot := Snapshot{Condition: s.condition()}
	if s.has(clusterVersionSource) {
		snapshot.Upgrade, snapshot.OperatorsRead = s.operators.addTo(s.facts.upgrade)
	}
	if s.has(infrastructureSource) && s.has(nodesSource) {
		snapshot.Zones = &zone.Cluster{Nodes: s.facts.nodes, Topology: s.facts.topology, Platform: s.facts.platform}
	}
	if s.has(infrastructureSource) && (s.hosted() || s.has(etcdSource) && s.has(namespaceSource)) {
		snapshot.Etcd = new(etcd.Decide(etcd.Cluster{Topology: s.facts.topology, Delayed: s.facts.delayed, Operator: s.facts.operator}))
	}
	return snapshot
}

func (s *session) condition() Condition {
	condition := Condition{State: report.Partial, Transient: true}
	var causes, remedies []string
	for id := range s.sources {
		state, name := &s.sources[id], sourceNames[id]
		switch failure := state.failure(); {
		case !s.needs(sourceID(id)):
		case !state.answered:
			condition.Incomplete = true
			causes = append(causes, name+" has not answered yet.")
		case failure != nil:
			// The reason is that of the first lasting failure, or else of the first failure.
			if condition.Reason == "" || condition.Transient && !failure.Transient() {
				condition.Reason, condition.Transient = string(failure.Reason), failure.Transient()
			}
			causes = append(causes, fmt.Sprintf("%s cannot be followed: %s.", name, failure))
			if !slices.Contains(remedies, failure.Remedy()) {
				remedies = append(remedies, failure.Remedy())
			}
		}
	}
	if len(causes) == 0 {
		return Condition{State: report.Current, Reason: "AllSourcesRead", Message: "Every source has been read."}
	}
	if condition.Reason == "" {
		condition.Reason = "SlowSource"
	}
	condition.Message = strings.Join(append(causes, remedies...), " ")
	return condition
}

func (s *session) has(id sourceID) bool {
	return s.sources[id].answered && s.sources[id].readFailure == nil
}

// hosted holds on to the last known topology, even while Infrastructure cannot be read.
func (s *session) hosted() bool { return s.facts.topology == configv1.ExternalTopologyMode }

func (s *session) needs(id sourceID) bool {
	return !s.hosted() || id != etcdSource && id != namespaceSource
}
