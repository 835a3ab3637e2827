package spoke

import (
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

// A message that changes many times a second costs no more than one list in this time.
const operatorsMinInterval = time.Second

// operators names the ClusterOperators behind a blocked upgrade. No label depends on them, so they
// are not a source: a failure to read them changes no state.
type operators struct {
	names   []string
	read    bool
	problem string
	// digest is that of the message for which they were last asked.
	digest    string
	failures  int
	inFlight  bool
	askAgain  bool
	notBefore time.Time
}

func (o *operators) addTo(status *upgrade.Status) (*upgrade.Status, bool) {
	if status.Upgradeable == upgrade.Allowed {
		return status, true
	}
	detailed := *status
	detailed.BlockingOperators, detailed.OperatorsProblem = o.names, o.problem
	return &detailed, o.read
}

// readOperators starts a read if the upgrade is blocked, and either the message changed or a refresh is due.
func (s *session) readOperators(ctx context.Context, refresh bool) {
	o, status := &s.operators, s.facts.upgrade
	if status == nil || status.Upgradeable == upgrade.Allowed {
		*o = operators{inFlight: o.inFlight, notBefore: o.notBefore}
		return
	}
	changed := o.digest != status.MessageDigest
	o.digest = status.MessageDigest
	if o.inFlight {
		o.askAgain = o.askAgain || changed
		return
	}
	if !changed && !refresh {
		return
	}
	delay := max(0, time.Until(o.notBefore))
	o.inFlight, o.askAgain, o.notBefore = true, false, time.Now().Add(delay+operatorsMinInterval)
	s.workers.Go(func() {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
		names, failure := listBlockingOperators(ctx, s.conn)
		s.send(ctx, func() { s.onOperators(ctx, names, failure) })
	})
}

func (s *session) onOperators(ctx context.Context, names []string, failure *remote.Failure) {
	o := &s.operators
	o.inFlight = false
	if failure == nil {
		o.names, o.read, o.problem, o.failures = names, true, "", 0
	} else {
		o.failures++
		s.scheduleRound(max(s.options.Backoff(o.failures), failure.RetryAfter))
		if !failure.Transient() {
			o.problem = "ClusterOperators cannot be read: " + failure.Error() + "."
		}
	}
	// As with a source, a failure waits for the rest of its round.
	s.dirty = s.dirty || failure == nil || !s.reading()
	s.readOperators(ctx, o.askAgain)
}

// operatorSummary is the part of a ClusterOperator that is read. Most of one is related objects and
// managed fields, and a cluster has over thirty.
type operatorSummary struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Status struct {
		Conditions []struct {
			Type   configv1.ClusterStatusConditionType `json:"type"`
			Status configv1.ConditionStatus            `json:"status"`
		} `json:"conditions"`
	} `json:"status"`
}

func listBlockingOperators(ctx context.Context, conn *remote.Conn) ([]string, *remote.Failure) {
	answer, failure := getList[operatorSummary](ctx, conn, remote.Request{Path: "/apis/config.openshift.io/v1/clusteroperators"})
	if failure != nil {
		return nil, failure
	}
	var trimmed []configv1.ClusterOperator
	for _, summary := range answer.Items {
		for _, condition := range summary.Status.Conditions {
			if condition.Type == configv1.OperatorUpgradeable && condition.Status != configv1.ConditionTrue {
				trimmed = append(trimmed, configv1.ClusterOperator{
					ObjectMeta: metav1.ObjectMeta{Name: summary.Metadata.Name},
					Status:     configv1.ClusterOperatorStatus{Conditions: []configv1.ClusterOperatorStatusCondition{{Type: condition.Type, Status: condition.Status}}},
				})
			}
		}
	}
	return upgrade.BlockingOperators(trimmed), nil
}
