package readiness

import (
	"cmp"
	"slices"
	"time"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// DefaultSettle is how long a cause must stay away before it goes, unless told otherwise.
const DefaultSettle = 2 * time.Minute

// Settings are what a decision depends on besides the facts.
type Settings struct {
	// Current is true if the cluster's state is current. There is no verdict in any other.
	Current bool
	// Accept has the causes that are accepted on every cluster, and AcceptAnnotation is this cluster's own list.
	Accept           []Name
	AcceptAnnotation string
	// Settle is how long a cause must stay away before it goes.
	Settle time.Duration
	// Grace is how long a source may be in passing trouble before it counts as unchecked.
	Grace time.Duration
	// Resync is true if the facts are the outcome of a resync, at which nothing waits to settle.
	Resync bool
	// Labelled are the causes whose labels were found with no last Status behind them. Each stays if its source cannot tell.
	Labelled []Name
}

// Decision is the outcome of Decide.
type Decision struct {
	// Status is nil while nothing has ever been known.
	Status *Status
	// Timers is for the next call.
	Timers *Timers
	// LookAgain is when the same facts may lead to another Status, or the zero time if they never will.
	LookAgain time.Time
}

// decider holds what the steps of one decision share.
type decider struct {
	settings          Settings
	now, lookAgain    time.Time
	oldTimers, timers *Timers
	// connected is false while there are no facts at all, as between two connections.
	connected bool
}

// Decide lays the facts over the last Status, which may be nil and may hold anything. It changes
// none of its arguments.
func Decide(last *Status, facts Facts, settings Settings, timers *Timers, now time.Time) Decision {
	connected := facts != Facts{}
	if last == nil && !connected {
		return Decision{}
	}
	last, facts = cmp.Or(last, &Status{}), facts.withoutNeedlessSources()
	d := &decider{settings: settings, now: now, oldTimers: timers, connected: connected}

	next := &Status{Upgrade: last.Upgrade, Patch: last.Patch, Channel: last.Channel, UpdateState: d.updateState(last, facts)}
	if v := facts.Version; v != nil {
		next.Upgrade.Offer, next.Patch.Offer, next.Channel = v.upgrade, v.patch, v.channel
	}
	seen := d.observe(last, facts)
	next.Causes = d.findCauses(last, seen)
	d.describeCauses(last, next, seen)
	d.weighCauses(last, next, facts.Version)
	next.Update = describeUpdate(last, next, facts.Version)

	pending := d.listUnchecked(last, next, facts)
	if settings.Current {
		giveVerdicts(last, next, pending)
	} else {
		next = next.WithoutVerdicts()
	}
	if !connected && settings.Current {
		// A new connection is a short gap. If it began every wait afresh, frequent ones would let none end.
		d.timers = timers
	}
	return Decision{Status: next, Timers: d.timers, LookAgain: d.lookAgain}
}

// findCauses returns the causes that hold, are settling, or cannot be told and held before.
func (d *decider) findCauses(last *Status, seen map[Name][]Subject) (causes []Cause) {
	var explained, explainedNow bool
	for _, rule := range rules {
		old := last.Cause(rule.name)
		subjects, told := seen[rule.name]
		if old == nil && !told && slices.Contains(d.settings.Labelled, rule.name) {
			old = &Cause{}
		}
		if len(subjects) == 0 && (old == nil || told && d.settled(change{cause: rule.name, kind: causeGone})) {
			continue
		}
		cause := Cause{Name: rule.name}
		if old != nil {
			cause.Since, cause.More, cause.HoldsBack = wholeSeconds(old.Since), old.More, old.HoldsBack
			for _, s := range old.Subjects[:min(len(old.Subjects), maxSubjects)] {
				cause.Subjects = append(cause.Subjects, newSubject(s.Name, s.Reason, s.Detail, s.Since))
			}
		}
		causes = append(causes, cause)
		if rule.enforced && rule.name != NotUpgradeable {
			explained, explainedNow = true, explainedNow || len(subjects) > 0
		}
	}
	// The cluster takes up to two minutes to clear Upgradeable, so a cause that is settling still
	// explains it. Only one that holds now takes over from a NotUpgradeable that is already reported.
	if explainedNow || explained && last.Cause(NotUpgradeable) == nil {
		causes = slices.DeleteFunc(causes, func(c Cause) bool { return c.Name == NotUpgradeable })
	}
	return causes
}

// describeCauses fills in what each cause is about, and since when.
func (d *decider) describeCauses(last, next *Status, seen map[Name][]Subject) {
	// When a label changes there is a write anyway, and fresh details cost nothing.
	fresh := d.settings.Resync || next.UpdateState != last.UpdateState ||
		!slices.EqualFunc(last.Causes, next.Causes, func(a, b Cause) bool { return a.Name == b.Name })
	busy := next.UpdateState == ControlPlane || next.UpdateState == NodesRolling
	for i := range next.Causes {
		cause := &next.Causes[i]
		switch subjects := seen[cause.Name]; {
		case len(subjects) == 0:
		case fresh:
			cause.Subjects = oldest(slices.Clone(subjects[:min(len(subjects), maxSubjects)]), maxSubjects)
			cause.More = len(subjects) > maxSubjects
		default:
			d.settleSubjects(cause, subjects, busy)
		}
		if first := slices.IndexFunc(cause.Subjects, func(s Subject) bool { return !s.Since.IsZero() }); first >= 0 {
			cause.Since = cause.Subjects[first].Since
		} else if cause.Since.IsZero() || cause.Since.After(d.now.Add(time.Hour)) {
			// The hour allows for an earlier agent whose clock ran ahead.
			cause.Since = wholeSeconds(d.now)
		}
		cause.Advice = ruleFor(cause.Name).adviceOn(cause.Subjects)
	}
}

// weighCauses decides what each cause holds back.
func (d *decider) weighCauses(last, next *Status, version *Version) {
	accepted, err := ParseAccept(d.settings.AcceptAnnotation)
	if err != nil {
		next.AcceptProblem = "Part of annotation " + wellknown.AnnotationAccept + " is ignored: " + err.Error() + "."
	}
	for i := range next.Causes {
		cause := &next.Causes[i]
		rule := ruleFor(cause.Name)
		minorOnly := rule.minorOnly
		if cause.Name == Overrides {
			minorOnly = slices.Equal(cause.HoldsBack, []Kind{Minor})
			if version != nil {
				minorOnly = !version.running.Before(release.Minor{X: 4, Y: 22})
			}
		}
		cause.Handling, cause.HoldsBack = Act, []Kind{Minor, Patch}
		if rule.passes {
			cause.Handling = Wait
		}
		if minorOnly {
			cause.HoldsBack = []Kind{Minor}
		}
		// A new acceptance waits for the read that its annotation sets off, so that the verdict opens in one write.
		old := last.Cause(cause.Name)
		early := !d.connected && d.settings.Current && (old == nil || old.Handling != Accepted)
		if !rule.enforced && !early && (slices.Contains(accepted, cause.Name) || slices.Contains(d.settings.Accept, cause.Name)) {
			cause.Handling, cause.HoldsBack = Accepted, nil
		}
	}
}
