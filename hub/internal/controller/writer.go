package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	clusterWriteBurst = 5
	// maxRejectionBackoff bounds the wait after the hub has refused a patch, perhaps for good.
	maxRejectionBackoff = 5 * time.Minute
	// cachePatience bounds the wait for the cache to show a newer version.
	cachePatience = 5 * time.Second
	// After losing this many races in a row to a busy writer, a patch that depends on nothing
	// shared is guarded by the UID alone.
	maxLostRaces = 3
	// The hub has no lanes: a change that is sent into a wave of bulk patches waits behind them all.
	// So only this many are under way, not counting those that the hub has sat on for bulkPatience.
	bulkInFlight = 2
	bulkPatience = 100 * time.Millisecond
)

// change is a JSON merge patch of an object's metadata. A nil value removes its key.
type change struct {
	// The UID keeps the patch off a new object of the same name. A merge patch never creates one.
	UID             types.UID          `json:"uid,omitempty"`
	ResourceVersion string             `json:"resourceVersion,omitempty"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations,omitempty"`
}

// touchesShared reports whether the patch sets a key that a person or Hive may set too.
func (c change) touchesShared() bool {
	_, pin := c.Labels[wellknown.LabelPinnedZone]
	_, message := c.Annotations[wellknown.HiveMinorUpgradeUnavailable]
	return pin || message
}

func (c change) encode() ([]byte, error) {
	return json.Marshal(struct {
		Metadata change `json:"metadata"`
	}{c})
}

// writeState is the history of the writes to one object.
type writeState struct {
	limiter *rate.Limiter
	ticket  *pace.Ticket
	// urgent lets the outcome of a resync, which has a limit of its own, skip the pace and the back-off once.
	urgent bool
	// outdated is a resource version that is known to have been replaced.
	outdated      string
	outdatedUntil time.Time
	lostRaces     int
	failures      int
	retryAt       time.Time
	// logged identifies the last patch that a dry run showed.
	logged uint64
}

func (s *writeState) awaitsCache(object client.Object, again *wakeUp) bool {
	wait := time.Until(s.outdatedUntil)
	if s.outdated != object.GetResourceVersion() || wait <= 0 {
		return false
	}
	again.after(wait)
	return true
}

type write struct {
	state   *writeState
	object  client.Object
	kind    schema.GroupVersionKind
	change  change
	lane    pace.Lane
	enqueue func(pace.Lane)
}

type outcome int

const (
	// inStep means that there was nothing to write, or that a dry run has shown it.
	inStep outcome = iota
	written
	// postponed means that a later reconcile will try again, with whatever is wanted by then.
	postponed
	// rejected is postponed, for the first of a run of refusals by the hub.
	rejected
)

// writer paces and sends patches. The work queue's own limiter cannot do that, since it applies only to errors.
type writer struct {
	client    client.Client
	options   Options
	turnstile *pace.Turnstile
	bulk      *pace.Slots
	metrics   *metrics
	seed      maphash.Seed
}

func newWriter(hub client.Client, options Options, metrics *metrics) *writer {
	return &writer{
		client: hub, options: options, metrics: metrics, seed: maphash.MakeSeed(),
		turnstile: pace.NewTurnstile(options.WriteQPS, max(1, int(options.WriteQPS))),
		bulk:      pace.NewSlots(bulkInFlight, bulkPatience),
	}
}

// write returns an error only with the outcome rejected.
func (w *writer) write(ctx context.Context, job write, again *wakeUp) (outcome, error) {
	state := job.state
	switch {
	case len(job.change.Labels)+len(job.change.Annotations) == 0:
		state.ticket.Cancel()
		*state = writeState{limiter: state.limiter}
		return inStep, nil
	case w.options.DryRun:
		w.show(ctx, job)
		return inStep, nil
	case !w.admit(job, again):
		return postponed, nil
	}
	err := w.patch(ctx, job)
	version := job.object.GetResourceVersion()
	result := "ok"
	defer func() { w.metrics.writes.WithLabelValues(job.kind.Kind, result).Inc() }()
	switch {
	case err == nil:
		state.limiter.Allow() // An urgent write may find no token to take.
		*state = writeState{limiter: state.limiter, outdated: version, outdatedUntil: time.Now().Add(cachePatience)}
		return written, nil
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The cache is about to bring the news, and with it another reconcile.
		if state.outdated != version {
			state.lostRaces++
		}
		result, state.outdated, state.outdatedUntil = "conflict", version, time.Now().Add(cachePatience)
		again.after(cachePatience)
		return postponed, nil
	case ctx.Err() != nil:
		result = "error"
		return postponed, nil
	}
	limit, refused := maxHubBackoff, isRefusal(err)
	if result = "error"; refused {
		limit, result = maxRejectionBackoff, "rejected"
	}
	state.failures++
	state.urgent, state.retryAt = false, time.Now().Add(pace.Backoff(state.failures, limit))
	again.after(time.Until(state.retryAt))
	log.FromContext(ctx).Error(errors.New(report.Printable(err.Error())), "Cannot write; will retry", "kind", job.kind.Kind, "failures", state.failures)
	if refused && state.failures == 1 {
		return rejected, err
	}
	return postponed, nil
}

// admit applies the back-off, the object's own pace and then the fleet's, without waiting for any.
func (w *writer) admit(job write, again *wakeUp) bool {
	state, lane := job.state, job.lane
	if state.limiter == nil {
		state.limiter = rate.NewLimiter(rate.Every(w.options.ClusterWriteInterval), clusterWriteBurst)
	}
	if state.urgent {
		lane = pace.Urgent
	} else if wait := time.Until(state.retryAt); wait > 0 {
		again.after(wait)
		return false
	} else if wait := pace.UntilToken(state.limiter); wait > 0 {
		w.metrics.throttled.WithLabelValues("cluster").Inc()
		again.after(wait)
		return false
	}
	if state.ticket == nil {
		enqueue := job.enqueue
		if state.ticket = w.turnstile.Enter(lane, func() { enqueue(min(lane, pace.Normal)) }); state.ticket != nil {
			w.metrics.throttled.WithLabelValues("fleet").Inc()
		}
	} else if state.ticket.Admitted(lane) {
		state.ticket = nil
	}
	return state.ticket == nil
}

var errUndone = errors.New("the hub accepted the patch and changed nothing; a mutating admission webhook may be undoing it")

func (w *writer) patch(ctx context.Context, job write) error {
	change := job.change
	change.UID = job.object.GetUID()
	if job.state.lostRaces < maxLostRaces || change.touchesShared() {
		change.ResourceVersion = job.object.GetResourceVersion()
	}
	body, err := change.encode()
	if err != nil {
		return fmt.Errorf("encoding the patch: %w", err)
	}
	if job.lane == pace.Bulk && !job.state.urgent {
		defer w.bulk.Take(ctx)()
	}
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	object := metadataOf(job.kind)
	object.Namespace, object.Name = job.object.GetNamespace(), job.object.GetName()
	if err := w.client.Patch(ctx, object, client.RawPatch(types.MergePatchType, body), client.FieldOwner(name)); err != nil {
		return err
	}
	if object.ResourceVersion == job.object.GetResourceVersion() {
		return errUndone
	}
	return nil
}

// isRefusal tells a verdict on this object from trouble with the hub.
func isRefusal(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return errors.Is(err, errUndone)
	}
	code := status.Status().Code
	return code/100 == 4 && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
}

// show logs a dry run's patch, once for as long as it stays the same.
func (w *writer) show(ctx context.Context, job write) {
	body, _ := job.change.encode() // Maps of strings always encode.
	if digest := maphash.Bytes(w.seed, body); digest != job.state.logged {
		job.state.logged = digest
		log.FromContext(ctx).Info("Dry run: would patch", "kind", job.kind.Kind,
			"labels", describeChanges(job.object.GetLabels(), job.change.Labels),
			"annotations", describeChanges(nil, job.change.Annotations))
	}
}
