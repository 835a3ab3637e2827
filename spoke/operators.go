package spoke

import (
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	configclient "github.com/openshift/client-go/config/clientset/versioned/typed/config/v1"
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

func listBlockingOperators(ctx context.Context, conn *remote.Conn) ([]string, *remote.Failure) {
	answer, failure := remote.Typed(ctx, conn, configclient.NewForConfigAndClient,
		func(ctx context.Context, client *configclient.ConfigV1Client) (*configv1.ClusterOperatorList, error) {
			return client.ClusterOperators().List(ctx, metav1.ListOptions{})
		})
	if failure != nil {
		return nil, failure
	}
	if answer.ResourceVersion == "" && len(answer.Items) == 0 {
		return nil, &remote.Failure{Reason: remote.Garbled}
	}
	return upgrade.BlockingOperators(answer.Items), nil
}
