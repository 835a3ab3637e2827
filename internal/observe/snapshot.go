package observe

import (
	"fmt"
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// Snapshot is what a session knows. A family is nil unless all of its sources are read.
// Nothing that it points to is ever changed.
type Snapshot struct {
	Condition
	// Pending is true while an optional source has yet to answer for the first time.
	Pending bool
	// ClusterID is ClusterVersion's spec.clusterID, or nil if this connection has not read it.
	ClusterID *string
	Upgrade   *upgrade.Status
	// OperatorsRead is true once Upgrade.BlockingOperators has been filled in.
	OperatorsRead bool
	Zones         *zone.Cluster
	Etcd          *etcd.Status
	// Readiness has whatever has been read of its sources, since each cause follows its own.
	Readiness *readiness.Facts
	// EtcdHealth needs only the Etcd object, so it may be set while Etcd is not.
	EtcdHealth *etcd.Health
}

// Condition is how well a cluster can be read. The same trouble always gives the same text.
type Condition struct {
	State           report.State
	Reason, Message string
	// Transient is true of trouble that may be a passing outage.
	Transient bool
	// Incomplete is true while a slow source's first read is still under way.
	Incomplete bool
	// Interrupted is true if a connection that was getting answers came to an end, as after a GOAWAY.
	// Only the next connection can tell whether anything is wrong.
	Interrupted bool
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
