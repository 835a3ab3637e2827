package observe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Condition is how well a cluster can be read. The same trouble always gives the same text.
type Condition struct {
	State           report.State
	Reason, Message string
}

// Condition says what state a cluster that is dialled is in. labels are those that it has on the hub.
// The State is empty while there is nothing to say yet.
func (r *Record) Condition(labels map[string]string, now time.Time) Condition {
	var good, expired int
	required := r.required()
	for _, s := range required {
		if r.good(s, now) {
			good++
		} else if r.expired(s, now) {
			expired++
		}
	}
	// The last state may stand while the sources are in doubt, but current is never written anew.
	last := Condition{r.Last.State, r.Last.Reason, r.Last.Message}
	if !slices.Contains(report.States(), last.State) || last.State == report.Deleting ||
		last.State == report.Current && labels[wellknown.LabelState] != string(report.Current) {
		last = Condition{}
	}
	vouched := last.State == report.Current || last.State == report.Partial
	_, answering := r.Answering(now)
	switch {
	case good == len(required):
		return Condition{report.Current, "AllSourcesRead", "Every source has been read."}
	case expired == 0 && (vouched || !r.Findings.Unwritten() && (good == 0 || answering)):
		return last
	}

	next := r.describeTrouble(required, now)
	switch {
	case next.State == report.Unreachable && last.State == report.Unreachable && !r.resync && isNoAnswer(next.Reason) && isNoAnswer(last.Reason):
		// A dead cluster refuses, resets and times out in turn. That is one outage, and worth one write.
		return last
	case next.State != "":
		return next
	case expired == 0:
		return r.describeSlowness(required, now)
	case last.State != "" && !vouched:
		return last
	}
	return Condition{State: report.Stale, Reason: "NoRecentProof",
		Message: "The agent has not been able to read the cluster of late, and has seen no failure either. It may be overloaded, or its --dial-qps too low."}
}

// describeTrouble returns the zero Condition if no source has any.
func (r *Record) describeTrouble(required []*source.Source, now time.Time) Condition {
	var first, firstLasting *remote.Failure
	var transient, forbidden int
	var causes, remedies []string
	for _, s := range required {
		failure := r.trouble(s, now)
		if r.expired(source.Infrastructure, now) && r.state(source.Infrastructure).problem == nil {
			// The probe has run out ahead of the grace, so whatever else fails counts too.
			failure = cmp.Or(failure, r.state(s).failure)
		}
		switch {
		case failure == nil:
			continue
		case failure.Reason == remote.WrongCluster:
			return Condition{report.Misconfigured, string(failure.Reason), fmt.Sprintf(
				"The credentials lead to cluster %s, and these facts are of cluster %q. %s", failure.Detail, r.Last.ClusterID, failure.Remedy())}
		case failure.Reason == remote.Unauthorized:
			return wholeCluster(report.Unauthorized, failure)
		case failure.Reason == remote.Forbidden:
			forbidden++
		case failure.Transient():
			transient++
		}
		if first = cmp.Or(first, failure); !failure.Transient() {
			firstLasting = cmp.Or(firstLasting, failure)
		}
		causes = append(causes, fmt.Sprintf("%s cannot be followed: %s.", s.Name, failure))
		if !slices.Contains(remedies, failure.Remedy()) {
			remedies = append(remedies, failure.Remedy())
		}
	}
	switch {
	case first == nil:
		return Condition{}
	case transient == len(required):
		return wholeCluster(report.Unreachable, first)
	case forbidden == len(required):
		return wholeCluster(report.Unauthorized, first)
	}
	return Condition{report.Partial, string(cmp.Or(firstLasting, first).Reason), strings.Join(append(causes, remedies...), " ")}
}

func wholeCluster(state report.State, failure *remote.Failure) Condition {
	return Condition{state, string(failure.Reason), fmt.Sprintf("The cluster's API server cannot be read: %s. %s", failure, failure.Remedy())}
}

func (r *Record) describeSlowness(required []*source.Source, now time.Time) Condition {
	var causes []string
	for _, s := range r.awaited(required, now) {
		causes = append(causes, string(s.Name)+" has not answered yet.")
	}
	return Condition{State: report.Partial, Reason: "SlowSource", Message: strings.Join(causes, " ")}
}

// isNoAnswer reports whether a reason is one of the ways in which a cluster gives no answer at all.
func isNoAnswer(reason string) bool {
	return slices.Contains([]remote.Reason{
		remote.ConnectionRefused, remote.ConnectionLost, remote.TimedOut, remote.NoRoute, remote.DNSFailure,
	}, remote.Reason(reason))
}
