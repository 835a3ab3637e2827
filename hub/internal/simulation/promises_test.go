package simulation

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// noteWrite holds a patch to the promises on what may be written. p is nil for the watchdog.
// blind has the labels of a patch with no resource version, and is otherwise nil.
func (m *model) noteWrite(p *process, known knowledge, before, after *object, blind map[string]*string) {
	key := types.NamespacedName{Namespace: after.Namespace, Name: after.Name}
	c := m.clusterOf(key)
	a := m.of(c)
	if m.quiet {
		m.breaks(6, "%s has written to %s", p, key)
	}
	for _, gate := range gates {
		switch record := a.gate(key, gate); {
		case isOpen(after, gate) && !isOpen(before, gate):
			m.checkOpening(p, known, gate)
			if before.Labels[stateLabel] != "" && !slices.Contains(record.closedBy, p) && m.hasRival(p, known[nil].at) {
				m.breaks(7, "%s has reopened %s on %s, which %s closed", p, gate, key, record.closedBy)
			}
			record.openedAt = time.Now()
		case !isOpen(after, gate) && (isOpen(before, gate) || before.Labels[stateLabel] == ""):
			record.closedBy = []*process{p}
		case !isOpen(after, gate) && (blind[gate] != nil || blind[stateLabel] != nil):
			record.closedBy = append(record.closedBy, p)
		}
	}
	m.checkFacts(c, p, known, before, after)
	if key == c.key {
		m.checkCauses(a, p, known, before, after)
	}
}

// checkOpening is promise 1.
func (m *model) checkOpening(p *process, known knowledge, gate string) {
	for _, r := range resources {
		told, read := known[r]
		fresh := silentBound
		if r == infrastructure {
			fresh = unreadableBound
		} else if !r.watched {
			fresh = 70 * time.Minute
		}
		switch {
		case !r.neededBy(gate), waives(p, r, gate):
		case !read || known[nil].at.Sub(told.at) > fresh:
			m.breaks(1, "%s has opened %s with no recent reading of %s", p, gate, r.name)
		case told.has(r.cause) && closes(p, r.cause, gate):
			m.breaks(1, "%s has opened %s, though it was told of %s", p, gate, r.cause)
		}
	}
}

func (m *model) hasRival(p *process, at time.Time) bool {
	return slices.ContainsFunc(m.processes, func(other *process) bool { return other != p && other.started.Before(at) })
}

// checkFacts is promise 5.
func (m *model) checkFacts(c *cluster, p *process, known knowledge, before, after *object) {
	a := m.of(c)
	for _, fact := range []string{versionLabel, "spokewatch.io/topology", "spokewatch.io/zone-state", "spokewatch.io/upgrade-target"} {
		if before.Labels[fact] != "" && after.Labels[fact] == "" && !a.ownsNothing {
			m.breaks(5, "%s has removed %s from %s", p, fact, after.Name)
		}
	}
	if version := after.Labels[versionLabel]; version != before.Labels[versionLabel] && !a.ownsNothing {
		told, read := known[versions]
		if !slices.ContainsFunc(c.history, func(t truth) bool { return t.version == version }) || read && told.at.Before(known[nil].at) && version != told.version {
			m.breaks(5, "%s has given %s version %s, and was told %q", p, after.Name, version, told.version)
		}
	}
	// A copy may lag a moment behind a pin that a rival has just set.
	lags := after.Namespace == "" && len(m.processes) > 1 && time.Since(a.pinnedAt) < landing
	if a.pin != "" && !lags && after.pin() != before.pin() && after.pin() != a.pin {
		m.breaks(5, "%s has moved the pin of %s from %s to %q", p, after.Name, a.pin, after.pin())
	}
	if after.Namespace != "" && after.pin() != before.pin() && !a.ownsNothing {
		a.pin, a.pinnedAt = after.pin(), time.Now()
	}
}

// checkCauses is the part of promise 4 that says how long a cause stays.
func (m *model) checkCauses(a *account, p *process, known knowledge, before, after *object) {
	for owed := range a.owed {
		// A resync that finds a cause gone ends it, published or not.
		if after.Labels[causePrefix+owed.cause] != "" || after.Annotations["spokewatch.io/resynced"] != before.Annotations["spokewatch.io/resynced"] {
			delete(a.owed, owed)
		}
	}
	// A rival that cannot read the cluster may put back its own labels, with the gates closed.
	rivalled := len(m.processes) > 1 || time.Since(m.rivalled) < 2*settle
	for _, r := range resources {
		label, told := causePrefix+r.cause, known[r]
		if r.cause == "" || before.Labels[label] == "" || after.Labels[label] != "" || a.ownsNothing || rivalled {
			continue
		}
		resynced := after.Annotations["spokewatch.io/resynced"] != before.Annotations["spokewatch.io/resynced"] || time.Since(a.resynced) < settle
		if told.goneAt.IsZero() {
			m.breaks(5, "%s has removed %s, and no reading has shown it gone", p, r.cause)
		} else if time.Since(told.goneAt) < settle && !resynced {
			m.breaks(4, "%s has removed %s only %s after it went", p, r.cause, time.Since(told.goneAt))
		}
	}
}

// check holds the hub's objects to the promises on how long something may take.
func (m *model) check() {
	m.noteTruth()
	if len(m.processes) > 1 {
		m.rivalled = time.Now()
	}
	for _, c := range m.clusters {
		a := m.of(c)
		for _, p := range m.processes {
			m.noteAnswered(c, p)
		}
		for _, key := range c.keys() {
			for _, gate := range gates {
				if isOpen(m.hub.objects[key], gate) {
					m.checkOpen(c, key, gate)
				}
			}
		}
		for owed, told := range a.owed {
			// A reading waits to learn whose it is, and a refused patch is left for up to five minutes.
			due := latest(told.Add(15*time.Second), m.hubTroubled.Add(hubBackoff), m.hubRefused.Add(5*time.Minute), a.redialled).Add(paced)
			if time.Now().After(due) {
				m.breaks(4, "%s was told of %s on %s %s ago, and has not published it", owed.process, owed.cause, c.name, time.Since(told))
			}
		}
	}
}

func (m *model) noteAnswered(c *cluster, p *process) {
	a := m.of(c)
	if judged := len(a.told[p]) == len(resources) || time.Since(p.started) > unreadableBound; judged && !m.hub.forbidsAgents && !m.hub.refusesMirror {
		a.answered = time.Now()
	}
}

// checkOpen is promises 2 and 3.
func (m *model) checkOpen(c *cluster, key types.NamespacedName, gate string) {
	a, now := m.of(c), time.Now()
	opened := a.gate(key, gate).openedAt
	for _, r := range resources {
		if !r.neededBy(gate) {
			continue
		}
		var due time.Time
		var why string
		if failing := a.failingSince[r]; !failing.IsZero() {
			due, why = failing.Add(unreadableBound), r.name+" cannot be read"
		} else if holds := a.holdsSince[r.cause]; !holds.IsZero() && slices.Contains(closedBy[r.cause], gate) {
			due, why = holds.Add(a.timeToNotice(r, holds)), r.cause+" holds"
		} else {
			continue
		}
		due = latest(due, opened).Add(landing)

		for _, p := range m.processes {
			accepts := strings.HasSuffix(why, "holds") && !closes(p, r.cause, gate) || waives(p, r, gate)
			if !accepts && p.stopped.IsZero() && now.After(latest(due, p.started.Add(unreadableBound+landing), m.hubTroubled.Add(hubBackoff), a.redialled.Add(unreadableBound+landing))) {
				m.breaks(2, "%s leaves %s open on %s, though %s", p, gate, key, why)
			}
		}
		// The watchdog looks ten times in each --stale-after, and a patch may be slow to fail.
		allowed := latest(due.Add(hubBackoff), a.answered, a.takenOver, m.hubSilent).Add(staleAfter + staleAfter/5)
		if now.After(allowed) && !slices.ContainsFunc(m.processes, func(p *process) bool { return p.flags.Accept != "" }) {
			m.breaks(3, "%s is open on %s, though %s and no agent answers for it", gate, key, why)
		}
	}
}

// timeToNotice is how long a cause may hold before its gates must close.
func (a *account) timeToNotice(r *resource, holds time.Time) time.Duration {
	switch {
	case !r.watched:
		return refresh + unreadableBound
	case a.silenced.After(holds.Add(-silentBound)):
		return silentBound
	case a.troubled.After(holds.Add(-unreadableBound)):
		return unreadableBound
	}
	return 0
}
