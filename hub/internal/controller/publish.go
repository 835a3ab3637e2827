package controller

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// The API server refuses an Event whose note is over 1,024 bytes.
const maxNoteBytes = 1000

// publish writes the decision to each destination, and returns when to try again, or zero.
// The two writes run side by side, so that neither a refusal nor a slow admission webhook on one
// keeps the other out of date.
func (r *reconciler) publish(ctx context.Context, found found, record *record, seen decide.Observation, decision *decide.Decision) time.Time {
	c := found.cluster
	record.noteStartUp(seen, decision)

	var mirrored publish.Result
	var mirroring sync.WaitGroup
	if found.mirror == nil {
		record.mirrorWrites.Reset()
	} else {
		job := r.job(c.Name, found.mirror, decision.Mirror(found.mirror), record.startUp)
		mirroring.Go(func() { mirrored = r.writeMirror(ctx, record, job) })
	}
	own := r.writeOwn(ctx, record, decision, r.job(c.Name, &c.Object, decision.Change, record.startUp))
	mirroring.Wait()
	if own.Outcome != publish.Postponed && mirrored.Outcome != publish.Postponed {
		record.startUp, record.startUpLabels = false, nil
	}

	for _, result := range []publish.Result{own, mirrored} {
		if result.Refusal != nil {
			r.announce(&c.Object, decide.Rejection(result.Refusal))
		}
	}
	r.warnOfRival(ctx, c, record, decision.Rival)
	r.census.SetDownZones(c.Name, &decision.Report)
	r.census.Set(c.Name, decision.Labels, record.writes.Failing() || record.mirrorWrites.Failing())
	r.metrics.expiring.Set(c.Name, !decision.Report.CredentialsExpire.IsZero())
	return pace.Earliest(own.RetryAt, mirrored.RetryAt)
}

func (r *reconciler) job(name types.NamespacedName, object *cluster.Object, change cluster.Change, startUp bool) publish.Job {
	return publish.Job{
		Object: object, Change: change, Lane: publish.LaneOf(object, change, startUp),
		Enqueue: func(lane pace.Lane) { r.enqueue(name, lane) },
	}
}

// noteStartUp lifts a cluster out of the start-up lane if its labels change while it waits there.
// A new reading that says the same is no such change.
func (r *record) noteStartUp(seen decide.Observation, decision *decide.Decision) {
	switch {
	case !r.startUp || seen.State == "" || seen.Incomplete || seen.Pending:
	case r.startUpLabels == nil:
		r.startUpLabels = decision.Labels
	case !maps.Equal(r.startUpLabels, decision.Labels):
		r.startUp, r.startUpLabels = false, nil
	}
}

// writeOwn writes to the cluster's own object.
func (r *reconciler) writeOwn(ctx context.Context, record *record, decision *decide.Decision, job publish.Job) publish.Result {
	result := r.writer.Write(ctx, &record.writes, job)
	if result.Outcome == publish.Written {
		log.FromContext(ctx).Info("Updated", "state", decision.Report.State, "reason", decision.Report.Reason, "labels", cluster.Describe(job.Object.Labels, job.Change.Labels))
		r.announce(job.Object, decision.Notices...)
		if !record.news.at.IsZero() {
			r.metrics.propagation.Observe(time.Since(record.news.at).Seconds())
		}
	}
	record.memory = decision.Memory
	if result.Outcome == publish.Postponed {
		return result
	}
	// A dry run has written nothing, so the reports that it finds are nobody's rivals.
	if record.news.at = (time.Time{}); !result.Partly && !r.options.Writes.DryRun {
		record.memory = decision.Memory.Written()
	}
	return result
}

// writeMirror writes to a ManagedCluster that is not a cluster's own object.
func (r *reconciler) writeMirror(ctx context.Context, record *record, job publish.Job) publish.Result {
	if until, waiting := record.mirrorWrites.AwaitsCache(job.Object); waiting {
		return publish.Result{Outcome: publish.Postponed, RetryAt: until}
	}
	return r.writer.Write(ctx, &record.mirrorWrites, job)
}

// markOrphan closes the gates of a ManagedCluster that has lost its ClusterDeployment.
func (r *reconciler) markOrphan(ctx context.Context, name types.NamespacedName, managed *cluster.Object) time.Time {
	r.forget(name)
	result := r.writeMirror(ctx, r.records.bare(name), r.job(name, managed, decide.Orphan(managed), false))
	if result.Outcome == publish.Written {
		log.FromContext(ctx).Info("Marked a ManagedCluster stale, since its ClusterDeployment is gone")
	}
	if result.Refusal != nil {
		r.announce(managed, decide.Rejection(result.Refusal))
	}
	return result.RetryAt
}

// warnOfRival speaks once for each degree that a rivalry reaches.
func (r *reconciler) warnOfRival(ctx context.Context, c *cluster.Cluster, record *record, rival decide.Rival) {
	if rival > record.rival {
		log.FromContext(ctx).Info("Warning: another writer has changed this cluster's report. If two agents own the cluster, their scopes overlap",
			"repeatedly", rival == decide.Contested)
		if rival == decide.Contested {
			r.announce(&c.Object, decide.Contest())
		}
	}
	record.rival = rival
	r.metrics.contested.Set(c.Name, rival == decide.Contested)
}

func (r *reconciler) announce(object *cluster.Object, notices ...decide.Notice) {
	for _, notice := range notices {
		kind, note := corev1.EventTypeNormal, report.Printable(notice.Note)
		if notice.Warning {
			kind = corev1.EventTypeWarning
		}
		if len(note) > maxNoteBytes {
			note = strings.ToValidUTF8(note[:maxNoteBytes], "") + "…"
		}
		r.recorder.Eventf(object.Reference(), nil, kind, notice.Reason, "Label", "%s", note)
	}
}
