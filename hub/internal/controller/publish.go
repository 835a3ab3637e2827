package controller

import (
	"context"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// The API server refuses an Event whose note is over 1,024 bytes.
const maxNoteBytes = 1000

// publish writes the decision to each destination, and returns when to try again, or zero.
// The two writes run side by side, so that neither a refusal nor a slow admission webhook on one
// keeps the other out of date.
func (r *reconciler) publish(ctx context.Context, c *cluster.Cluster, record *record, seen decide.Observation, decision *decide.Decision) (retryAt time.Time, err error) {
	key := c.Key
	job := publish.Job{Lane: record.lane, Enqueue: func(lane pace.Lane) { r.enqueue(key, lane) }}
	if !seen.At.IsZero() {
		job.Lane = seen.Lane
	}
	var mirrored publish.Result
	var mirroring sync.WaitGroup
	if r.options.Mirror {
		mirroring.Go(func() { mirrored, err = r.writeMirror(ctx, c, record, decision, job) })
	}
	own := r.writeOwn(ctx, c, record, decision, job)
	mirroring.Wait()

	for _, result := range []publish.Result{own, mirrored} {
		if result.Refusal != nil {
			r.announce(c, decide.Rejection(result.Refusal))
		}
	}
	r.census.SetDownZones(key, &decision.Report)
	r.census.Set(key, decision.Labels, record.writes.Failing() || record.mirrorWrites.Failing())
	return pace.Earliest(own.RetryAt, mirrored.RetryAt), err
}

// writeOwn writes to the cluster's own object.
func (r *reconciler) writeOwn(ctx context.Context, c *cluster.Cluster, record *record, decision *decide.Decision, job publish.Job) publish.Result {
	job.Object, job.Change = &c.Object, decision.Change
	result := r.writer.Write(ctx, &record.writes, job)
	if result.Outcome == publish.Postponed {
		record.memory = decision.Memory
		return result
	}
	if result.Outcome == publish.Written {
		log.FromContext(ctx).Info("Updated", "state", decision.Report.State, "reason", decision.Report.Reason, "labels", cluster.Describe(c.Labels, job.Change.Labels))
		r.announce(c, decision.Notices...)
		if !record.news.at.IsZero() {
			r.metrics.propagation.Observe(time.Since(record.news.at).Seconds())
		}
	}
	record.memory, record.lane, record.news.at = decision.Memory.Written(), pace.Normal, time.Time{}
	return result
}

// writeMirror copies the labels to the cluster's ManagedCluster, if it has one.
func (r *reconciler) writeMirror(ctx context.Context, c *cluster.Cluster, record *record, decision *decide.Decision, job publish.Job) (publish.Result, error) {
	managed, err := ocm.Mirror(ctx, r.cache, c.Key)
	if managed == nil {
		record.mirrorWrites.Reset()
		return publish.Result{}, err
	}
	if until, waiting := record.mirrorWrites.AwaitsCache(managed); waiting {
		return publish.Result{Outcome: publish.Postponed, RetryAt: until}, nil
	}
	job.Object, job.Change = managed, decision.Mirror(managed.Labels)
	return r.writer.Write(ctx, &record.mirrorWrites, job), nil
}

func (r *reconciler) announce(c *cluster.Cluster, notices ...decide.Notice) {
	for _, notice := range notices {
		kind, note := corev1.EventTypeNormal, report.Printable(notice.Note)
		if notice.Warning {
			kind = corev1.EventTypeWarning
		}
		if len(note) > maxNoteBytes {
			note = strings.ToValidUTF8(note[:maxNoteBytes], "") + "…"
		}
		r.recorder.Eventf(c.Reference(), nil, kind, notice.Reason, "Label", "%s", note)
	}
}
