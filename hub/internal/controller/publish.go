package controller

import (
	"context"
	"slices"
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
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/timing"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// The API server refuses an Event whose note is over 1,024 bytes.
const maxNoteBytes = 1000

// publish writes the decision to each object. It returns when to try again, or zero, and whether bad news still waits.
// The two writes run side by side, so that neither a refusal nor a slow admission webhook on one
// keeps the other out of date.
func (a *Agent) publish(ctx context.Context, c *cluster.Cluster, e *entry, decision *decide.Decision) (lookAgain time.Time, owed bool) {
	// A dry run writes nothing, so the reports that it finds are nobody's rivals.
	if !a.options.Writes.DryRun {
		var contested bool
		contested, lookAgain = decision.Yield(&e.memory, func() bool { return a.hasRival(ctx, c) }, time.Now())
		a.warnOfRival(ctx, c, e, contested)
	}
	var mirrored publish.Result
	var mirroring sync.WaitGroup
	mirroring.Go(func() { mirrored = a.write(ctx, c.Name, &e.mirror, &decision.Mirror, e.startUp) })
	own := a.write(ctx, c.Name, &e.own, &decision.Own, e.startUp)
	mirroring.Wait()

	for write, result := range map[*decide.Write]publish.Result{&decision.Own: own, &decision.Mirror: mirrored} {
		switch result.Outcome {
		case publish.Written:
			e.memory.Sent(write)
		case publish.Postponed:
			owed = owed || write.Closes() || decision.NewCause
		}
		if result.Refusal != nil {
			a.announce(&c.Object, decide.Rejection(result.Refusal))
		}
	}
	if own.Outcome == publish.Written {
		log.FromContext(ctx).Info("Updated", "state", decision.Report.State, "reason", decision.Report.Reason, "labels", cluster.Describe(c.Labels, decision.Own.Change.Labels))
		if !decision.Own.Partly {
			a.announce(&c.Object, decision.Notices...)
		}
	}
	if own.Outcome != publish.Postponed && a.noteInStep(e, decision, own.Outcome == publish.Written) {
		lookAgain = time.Now()
	}
	e.startUp = e.startUp && (own.Outcome == publish.Postponed || mirrored.Outcome == publish.Postponed)

	a.count(c.Name, decision, e.own.Failing() || e.mirror.Failing())
	return timing.Earliest(lookAgain, own.RetryAt, mirrored.RetryAt), owed
}

// count leaves out other products than OpenShift, so that they raise no alert.
func (a *Agent) count(name types.NamespacedName, decision *decide.Decision, writeFailing bool) {
	if decision.Report.Reason == cluster.NotOpenShift {
		a.uncount(name)
		return
	}
	a.census.SetDownZones(name, &decision.Report)
	a.census.Set(name, decision.Labels, writeFailing)
	a.metrics.expiring.Set(name, !decision.Report.CredentialsExpire.IsZero())
	a.metrics.unread.Set(name, &decision.Report)
}

func (a *Agent) uncount(name types.NamespacedName) {
	a.census.Remove(name)
	a.metrics.expiring.Set(name, false)
	a.metrics.unread.Set(name, nil)
}

// noteInStep reports whether the cluster needs another look at once.
func (a *Agent) noteInStep(e *entry, decision *decide.Decision, written bool) bool {
	e.record.Lock()
	defer e.record.Unlock()
	if written && !e.record.NewsAt.IsZero() {
		a.metrics.propagation.Observe(time.Since(e.record.NewsAt).Seconds())
	}
	e.record.NewsAt = time.Time{}
	return decision.Written(e.record, &e.memory, time.Now())
}

func (a *Agent) write(ctx context.Context, name types.NamespacedName, to *publish.Destination, write *decide.Write, startUp bool) publish.Result {
	if write.Object == nil {
		to.Reset()
		return publish.Result{Outcome: publish.InStep}
	}
	if until, waiting := to.AwaitsCache(write.Object); waiting {
		return publish.Result{Outcome: publish.Postponed, RetryAt: until}
	}
	result := a.writer.Write(ctx, to, publish.Job{
		Object: write.Object, Change: write.Change, Lane: publish.LaneOf(write.Object, write.Change, startUp),
		Enqueue: func(lane pace.Lane) { a.Enqueue(name, lane) },
	})
	if result.Partly {
		write.Change, write.Partly = write.Change.BadNews(), true
	}
	return result
}

// markOrphan closes the gates of a ManagedCluster that has lost its ClusterDeployment, or of a
// ClusterDeployment whose cluster is followed as a ManagedCluster.
func (a *Agent) markOrphan(ctx context.Context, name types.NamespacedName, e *entry, f found) time.Time {
	change, done := decide.Orphan(f.mirror), "Marked a ManagedCluster stale, since its ClusterDeployment is gone"
	if f.followedAs != "" {
		change, done = decide.StepAside(f.mirror, f.followedAs), "Took the labels off a ClusterDeployment, since its hosted cluster has a ManagedCluster"
	}
	result := a.write(ctx, name, &e.mirror, &decide.Write{Object: f.mirror, Change: change}, false)
	if result.Outcome == publish.Written {
		log.FromContext(ctx).Info(done)
	}
	if result.Refusal != nil {
		a.announce(f.mirror, decide.Rejection(result.Refusal))
	}
	return result.RetryAt
}

// hasRival reports whether another agent's Lease covers the cluster.
func (a *Agent) hasRival(ctx context.Context, c *cluster.Cluster) bool {
	return a.clients.Rivals != nil && slices.ContainsFunc(a.clients.Rivals(ctx), func(other lease.Lease) bool {
		return other.Scope.CoversObject(c.Key, c.SelectorLabels)
	})
}

func (a *Agent) warnOfRival(ctx context.Context, c *cluster.Cluster, e *entry, contested bool) {
	if contested && !e.contested {
		log.FromContext(ctx).Info("Warning: another writer disagrees about this cluster. If two agents own it, their scopes overlap")
		a.announce(&c.Object, decide.Contest())
	}
	e.contested = contested
	a.metrics.contested.Set(c.Name, contested)
}

func (a *Agent) announce(object *cluster.Object, notices ...decide.Notice) {
	for _, notice := range notices {
		kind, note := corev1.EventTypeNormal, report.Printable(notice.Note)
		if notice.Warning {
			kind = corev1.EventTypeWarning
		}
		if len(note) > maxNoteBytes {
			note = strings.ToValidUTF8(note[:maxNoteBytes], "") + "…"
		}
		a.clients.Recorder.Eventf(object.Reference(), nil, kind, notice.Reason, "Label", "%s", note)
	}
}
