// Package releases says what a fleet knows of each release, and whether some clusters have proved one.
package releases

import (
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// stay is one cluster's time with one release, from the start of the update to it until the start of the next.
type stay struct {
	readiness.CompletedUpdate
	// running is true if the cluster is on the release now, and arriving if its update to it has not ended on every node.
	running, arriving, stalled bool
	// nodesBehind is true if some nodes may never have had the release.
	nodesBehind bool
	// causes need somebody to act, and began during the stay.
	causes []readiness.Cause
}

// staysOf returns the stays that a cluster's labels and report tell of, newest first.
func staysOf(c inventory.Cluster) (stays []stay) {
	status, version := c.Readiness(), c.Labels[wellknown.LabelVersion]
	if c.Report != nil && c.Report.Upgrade != nil {
		version = c.Report.Upgrade.Version
	}
	if status == nil {
		status = &readiness.Status{}
	}
	for _, update := range status.Completed {
		stays = append(stays, stay{CompletedUpdate: update})
	}
	if version != "" && (len(stays) == 0 || stays[0].To != version) {
		stays = slices.Insert(stays, 0, stay{CompletedUpdate: readiness.CompletedUpdate{To: version}})
	}
	if len(stays) > 0 {
		stays[0].running = true
	}
	if update := status.Update; status.UpdateState.UnderWay() && update != nil && update.To != "" {
		if len(stays) == 0 || stays[0].To != update.To {
			stays = slices.Insert(stays, 0, stay{CompletedUpdate: readiness.CompletedUpdate{From: update.From, To: update.To, Started: update.Since}})
		}
		stays[0].running, stays[0].arriving = false, true
	}
	for i := range stays {
		s := &stays[i]
		s.stalled = i == 0 && status.UpdateState == readiness.Stalled
		// A paused pool can have skipped several releases.
		s.nodesBehind = status.NodesBehind && (i == 0 || len(status.PausedPools) > 0)
		for _, cause := range status.Causes {
			if cause.Handling == readiness.Act && s.saw(cause, i == 0) {
				s.causes = append(s.causes, cause)
			}
		}
	}
	return stays
}

// saw reports whether a cause began during the stay, or gained a subject then. One that cannot be dated is put down to the latest.
func (s *stay) saw(cause readiness.Cause, latest bool) bool {
	during := func(t time.Time) bool { return !t.Before(s.Started) && (latest || s.Left.IsZero() || t.Before(s.Left)) }
	if cause.Since.IsZero() {
		return latest
	}
	return during(cause.Since) || slices.ContainsFunc(cause.Subjects, func(subject readiness.Subject) bool {
		return !subject.Accepted && !subject.Since.IsZero() && during(subject.Since)
	})
}

// ranFor is how long the cluster is known to have run the release.
func (s *stay) ranFor(now time.Time) (ran time.Duration, known bool) {
	if !s.Left.IsZero() && s.Left.Before(now) {
		now = s.Left
	}
	return max(0, now.Sub(s.Ended)), !s.Ended.IsZero() && !s.arriving && !s.nodesBehind
}

// took is how long the control plane's update lasted. An installation is no update.
func (s *stay) took() (time.Duration, bool) {
	return s.Ended.Sub(s.Started), s.From != "" && !s.Started.IsZero() && !s.Ended.Before(s.Started)
}
