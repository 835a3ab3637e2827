package readiness

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	alertsNote = "Alerts are not checked."
	noAnswer   = "It has not answered yet."
	// answerPatience is how long a verdict may stand while a source that it needs has yet to answer.
	answerPatience = time.Minute
)

// listUnchecked fills in next.Unchecked. It returns the sources that have not answered and that the
// last report had no complaint about.
func (d *decider) listUnchecked(last, next *Status, facts Facts) (pending []SourceName) {
	// While a required source is in trouble too, the state is about to tell of it, and one write is enough.
	required := facts.Version != nil && facts.Topology != nil && facts.Nodes != nil && facts.Etcd != nil
	overdue := func(failing change, wait time.Duration) bool {
		return d.lasted(failing, wait) && (required || d.settings.Resync)
	}
	for _, source := range facts.sources() {
		old := slices.IndexFunc(last.Unchecked, func(u Unchecked) bool { return u.Source == source.name })
		failing := change{kind: sourceFailing, subject: Subject{Name: string(source.name)}}
		if old >= 0 {
			// A source that resets and times out in turn is in one outage, which is worth one write.
			failing.subject.Detail = source.problem
		}
		switch {
		case source.problem != "" && (!source.passing || overdue(failing, d.settings.Grace)):
			next.addUnchecked(source.name, source.problem)
		case source.read:
		case old >= 0:
			next.addUnchecked(source.name, last.Unchecked[old].Problem)
		case source.problem == "" && d.connected && d.settings.Current && d.lasted(failing, max(d.settings.Grace, answerPatience)):
			next.addUnchecked(source.name, noAnswer)
		default:
			pending = append(pending, source.name)
		}
	}
	return pending
}

func (s *Status) addUnchecked(source SourceName, problem string) {
	s.Unchecked = append(s.Unchecked, Unchecked{source, oneLine(problem, 2*maxLineBytes)})
	slices.SortFunc(s.Unchecked, func(a, b Unchecked) int { return cmp.Compare(a.Source, b.Source) })
}

// giveVerdicts lets a verdict stand while a source is pending, so that a restart writes nothing. A
// verdict that would open, or permit another release, has to wait for that source, which is then
// listed as unchecked.
func giveVerdicts(last, next *Status, pending []SourceName) {
	opens := func(kind Kind) bool {
		was, is := last.Answer(kind), next.verdict(kind)
		if is == Ready {
			return was.Ready != Ready || was.Target != next.Answer(kind).Target
		}
		return is == NoTarget && was.Ready != NoTarget && was.Ready != Ready
	}
	minorOpens, patchOpens := opens(Minor), opens(Patch)
	for _, source := range pending {
		if minorOpens || patchOpens && source.neededFor(Patch) {
			next.addUnchecked(source, noAnswer)
		}
	}
	next.Upgrade.Ready, next.Patch.Ready = next.verdict(Minor), next.verdict(Patch)
	next.Reasoning = next.reasoning()
}

func (s *Status) verdict(kind Kind) Verdict {
	switch {
	case len(s.Holding(kind)) > 0:
		return NotReady
	case len(s.UncheckedFor(kind)) > 0:
		return Unknown
	case s.Answer(kind).Target == "":
		return NoTarget
	}
	return Ready
}

func (s *Status) reasoning() string {
	patch := s.explain(Patch, "patch update")
	if s.Upgrade.Ready == NotReady && s.Patch.Ready == Ready {
		patch = "Patch updates are not affected."
	}
	return s.explain(Minor, "minor upgrade") + " " + patch + " " + alertsNote
}

func (s *Status) explain(kind Kind, update string) string {
	var names []string
	switch s.Answer(kind).Ready {
	case NotReady:
		for _, cause := range s.Holding(kind) {
			names = append(names, string(cause.Name))
		}
		return "A " + update + " is held back by " + strings.Join(names, ", ") + "."
	case Unknown:
		for _, unchecked := range s.UncheckedFor(kind) {
			names = append(names, string(unchecked.Source))
		}
		return "A " + update + " cannot be judged without " + strings.Join(names, ", ") + "."
	case NoTarget:
		return "No release is recommended for a " + update + "."
	}
	return "Nothing blocks a " + update + "."
}
