package checks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// listUnchecked names the sources that cannot be read, or whose facts leave a check in the dark.
func (d *decider) listUnchecked(next *readiness.Status) {
	for name, problem := range d.Unchecked {
		addUnchecked(next, name, problem)
	}
	for _, c := range table {
		if c.unclear == nil || d.findings.accepted.waives(c) {
			continue
		}
		name, problem := c.needs[0].Name, c.whyUnclear(d.Reading)
		if i := indexOfUnchecked(d.last, name); i >= 0 && !c.hasFacts(d.Reading) {
			problem = d.last.Unchecked[i].Problem
		}
		if problem != "" {
			addUnchecked(next, name, problem)
		}
	}
}

// NoAnswer is the problem of a source that has neither been read nor failed.
const NoAnswer = "It has not answered yet."

// Await makes the verdicts that need these sources unknown, since those have yet to answer.
func (f *Findings) Await(s *readiness.Status, sources []*source.Source) {
	for _, awaited := range sources {
		addUnchecked(s, awaited.Name, NoAnswer)
	}
	f.judge(s)
}

func indexOfUnchecked(s *readiness.Status, name readiness.SourceName) int {
	return slices.IndexFunc(s.Unchecked, func(u readiness.Unchecked) bool { return u.Source == name })
}

func addUnchecked(s *readiness.Status, name readiness.SourceName, problem string) {
	if indexOfUnchecked(s, name) < 0 {
		s.Unchecked = append(s.Unchecked, readiness.Unchecked{Source: name, Problem: text.Line(problem, 2*text.MaxLineBytes)})
		slices.SortFunc(s.Unchecked, func(a, b readiness.Unchecked) int { return cmp.Compare(a.Source, b.Source) })
	}
}

// judge gives both verdicts, from the causes, the unchecked sources and the targets.
func (f *Findings) judge(s *readiness.Status) {
	for i, u := range s.Unchecked {
		s.Unchecked[i].WaivedFor = f.accepted.waivedFor(u.Source)
	}
	var minor, patch string
	s.Upgrade.Ready, minor = verdict(s, readiness.Minor, "minor upgrade")
	s.Patch.Ready, patch = verdict(s, readiness.Patch, "patch update")
	if s.Upgrade.Ready == readiness.NotReady && s.Patch.Ready == readiness.Ready {
		patch = "Patch updates are not affected."
	}
	s.Reasoning = minor + " " + patch
}

func verdict(s *readiness.Status, kind readiness.Kind, update string) (readiness.Verdict, string) {
	var causes, unchecked []string
	for _, cause := range s.Holding(kind) {
		causes = append(causes, string(cause.Name))
	}
	for _, u := range UncheckedFor(s, kind) {
		unchecked = append(unchecked, string(u.Source))
	}
	switch {
	case len(causes) > 0:
		return readiness.NotReady, "A " + update + " is held back by " + strings.Join(causes, ", ") + "."
	case len(unchecked) > 0:
		return readiness.Unknown, "A " + update + " cannot be judged without " + strings.Join(unchecked, ", ") + "."
	case s.Answer(kind).Target == "":
		return readiness.NoTarget, "No release is recommended for a " + update + "."
	}
	return readiness.Ready, "Nothing blocks a " + update + "."
}
