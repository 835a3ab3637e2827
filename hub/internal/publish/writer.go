// Package publish paces and sends the agent's patches. It never waits for a rate limit: a write
// that may not go yet is postponed, and its caller comes back with whatever is wanted by then.
//
// The work queue's own limiter cannot do this job, since it applies only to errors.
package publish

import (
	"context"
	"errors"
	"hash/maphash"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/timing"
	"github.com/spokewatch/spokewatch/pkg/report"
)

const (
	objectBurst = 5
	// maxRejectionBackoff bounds the wait after the hub has refused a patch, perhaps for good.
	maxRejectionBackoff = 5 * time.Minute
)

// Options are the write limits.
type Options struct {
	// QPS is for the whole fleet, and Interval for each object after a burst.
	QPS      float64
	Interval time.Duration
	DryRun   bool
	// HeldUntil is when the agent's Lease runs out, after which it writes nothing. It is nil without a Lease.
	HeldUntil func() time.Time
	// Kinds are those that may be written, so that their metrics can start at zero.
	Kinds []string
}

// Patcher is the part of a client that a Writer uses.
type Patcher interface {
	Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error
}

// Writer sends the patches of the whole fleet.
type Writer struct {
	hub       Patcher
	options   Options
	turnstile *pace.Turnstile
	seed      maphash.Seed

	writes, throttled *prometheus.CounterVec
}

// NewWriter returns a Writer whose limits have their whole burst to spend.
func NewWriter(hub Patcher, options Options) *Writer {
	w := &Writer{
		hub: hub, options: options, seed: maphash.MakeSeed(),
		turnstile: pace.NewTurnstile(options.QPS, max(1, int(options.QPS))),
		writes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spokewatch_writes_total", Help: "Patches sent to the hub.",
		}, []string{"kind", "result"}),
		throttled: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "spokewatch_writes_throttled_total", Help: "Times that a patch had to wait for the cluster's or the fleet's write limit.",
		}, []string{"limit"}),
	}
	// Prometheus shows a counter's first increase only if the series was there at zero.
	for _, kind := range options.Kinds {
		for _, result := range []string{"ok", "conflict", "rejected", "error"} {
			w.writes.WithLabelValues(kind, result)
		}
	}
	w.throttled.WithLabelValues("cluster")
	w.throttled.WithLabelValues("fleet")
	return w
}

// Collectors returns the Writer's metrics.
func (w *Writer) Collectors() []prometheus.Collector {
	return []prometheus.Collector{w.writes, w.throttled, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "spokewatch_writes_waiting", Help: "Patches in line for the fleet's write limit.",
	}, func() float64 { return float64(w.turnstile.Waiting()) })}
}

// Job is one change to one object.
type Job struct {
	Object *cluster.Object
	Change cluster.Change
	// Lane is from LaneOf.
	Lane pace.Lane
	// Enqueue is called when a job that had to wait in line may go. It must not block.
	Enqueue func(pace.Lane)
}

func (j Job) closes() bool { return j.Lane <= pace.Closing }

// waker holds on to nothing else of the job, which may be out of date by the time that it is called.
func (j Job) waker() func() {
	enqueue, lane := j.Enqueue, min(j.Lane, pace.Normal)
	return func() { enqueue(lane) }
}

// Outcome is what became of a Job.
type Outcome int

// The outcomes.
const (
	InStep    Outcome = iota // There was nothing to write, or a dry run has shown it.
	Written                  // The hub has it.
	Postponed                // It has to be tried again.
)

// Result is an Outcome with its details.
type Result struct {
	Outcome Outcome
	// RetryAt is when to try a postponed Job again. It is zero if Enqueue will tell.
	RetryAt time.Time
	// Refusal is the hub's answer, the first time in a row that it refuses this object's patch.
	Refusal error
	// Partly is true if the patch that was Written had only the change's bad news.
	Partly bool
}

// Write sends the change if the limits allow it now.
func (w *Writer) Write(ctx context.Context, to *Destination, job Job) Result {
	switch {
	case job.Change.Empty():
		to.Reset()
		return Result{Outcome: InStep}
	case w.options.DryRun:
		w.show(ctx, to, job)
		return Result{Outcome: InStep}
	}
	if to.expedited {
		job.Lane = min(job.Lane, pace.Urgent)
	}
	if retryAt, admitted := w.admit(to, job); !admitted {
		return Result{Outcome: Postponed, RetryAt: retryAt}
	}
	patch, whole := guard(to, job)
	result := w.conclude(ctx, to, job, w.patch(ctx, job, patch))
	result.Partly = !whole
	return result
}

// admit applies the back-off, the object's own pace, and then the fleet's. A patch
// that closes a gate, or tells of an outage, skips the second.
func (w *Writer) admit(to *Destination, job Job) (retryAt time.Time, admitted bool) {
	if to.limiter == nil {
		to.limiter = rate.NewLimiter(rate.Every(w.options.Interval), objectBurst)
	}
	switch {
	case to.expedited:
	case job.closes():
		if time.Now().Before(to.closingRetryAt) {
			return to.closingRetryAt, false
		}
		// Patches that the hub keeps refusing must not hold up those that it would take.
		if to.refused && !to.closingRetryAt.IsZero() {
			job.Lane = pace.Normal
		}
	case time.Now().Before(to.retryAt):
		return to.retryAt, false
	case job.beginsOutage():
	default:
		if wait := pace.UntilToken(to.limiter); wait > 0 {
			w.throttled.WithLabelValues("cluster").Inc()
			return time.Now().Add(wait), false
		}
	}
	switch {
	case to.ticket == nil:
		if to.ticket = w.turnstile.Enter(job.Lane, job.waker()); to.ticket != nil {
			w.throttled.WithLabelValues("fleet").Inc()
		}
	case to.ticket.Admitted(job.Lane):
		to.ticket = nil
	}
	return time.Time{}, to.ticket == nil
}

// conclude records how a patch went.
func (w *Writer) conclude(ctx context.Context, to *Destination, job Job, err error) Result {
	object := job.Object
	count := func(result string) { w.writes.WithLabelValues(object.Kind.Kind, result).Inc() }
	switch {
	case err == nil:
		count("ok")
		to.limiter.Allow() // A write that skipped the pace may find no token to take.
		to.Reset()
		to.markOutdated(object)
		return Result{Outcome: Written}
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The cache is about to bring the newer object, and with it another reconcile.
		count("conflict")
		if to.outdated != object.ResourceVersion {
			to.lostRaces++
		}
		to.markOutdated(object)
		return Result{Outcome: Postponed, RetryAt: to.outdatedUntil}
	case errors.Is(err, errNotLeader):
		// The Lease is about to be renewed, or the agent to exit.
		return Result{Outcome: Postponed, RetryAt: time.Now().Add(time.Second)}
	case ctx.Err() != nil:
		count("error")
		return Result{Outcome: Postponed}
	}
	to.failures++
	log.FromContext(ctx).Error(errors.New(report.Printable(err.Error())), "Cannot write; will retry", "kind", object.Kind.Kind, "failures", to.failures)
	result, limit := Result{Outcome: Postponed}, pace.MaxHubBackoff
	if to.refused = isRefusal(err); to.refused {
		count("rejected")
		if limit = maxRejectionBackoff; to.failures == 1 {
			result.Refusal = err
		}
	} else {
		count("error")
	}
	to.expedited, to.retryAt = false, time.Now().Add(timing.Backoff(to.failures, limit))
	if result.RetryAt = to.retryAt; job.closes() {
		to.closingRetryAt = time.Now().Add(timing.Backoff(to.failures, pace.MaxHubBackoff))
		result.RetryAt = to.closingRetryAt
	}
	return result
}

// show logs a dry run's patch, once for as long as it stays the same.
func (w *Writer) show(ctx context.Context, to *Destination, job Job) {
	if digest := maphash.Bytes(w.seed, metadataPatch{Change: job.Change}.encode()); digest != to.logged {
		to.logged = digest
		log.FromContext(ctx).Info("Dry run: would patch", "kind", job.Object.Kind.Kind,
			"labels", cluster.Describe(job.Object.Labels, job.Change.Labels),
			"annotations", cluster.Describe(nil, job.Change.Annotations))
	}
}
