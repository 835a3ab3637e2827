package readiness

import (
	"slices"

	"github.com/spokewatch/spokewatch/internal/text"
)

// Detail is how much of a Status a report has room for.
type Detail int

// The levels of detail, from the most.
const (
	// Brief names two subjects of each cause, and the ten newest releases.
	Brief Detail = iota
	// Terse names one subject, without its detail, and only the targets.
	Terse
	// Bare has little but what the labels need. It takes under 4 KiB, whatever the Status held.
	Bare
)

// Shed returns a copy of s with less detail and the same labels. It returns nil for nil.
func (s *Status) Shed(detail Detail) *Status {
	if s == nil {
		return nil
	}
	shed := *s
	shed.Causes = nil
	for _, name := range Names() {
		if cause := s.Cause(name); cause != nil {
			shed.Causes = append(shed.Causes, cause.shed(detail))
		}
	}
	releases := 10
	if detail > Brief {
		releases = 1
	}
	for _, answer := range []*Answer{&shed.Upgrade, &shed.Patch} {
		if len(answer.Recommended) > releases {
			answer.Recommended, answer.Older = answer.Recommended[:releases], true
		}
	}
	if detail == Bare {
		shed.strip()
	}
	return &shed
}

func (c Cause) shed(detail Detail) Cause {
	limit := int(Bare - detail)
	c.More = c.More || len(c.Subjects) > limit
	c.Subjects = slices.Clone(c.Subjects[:min(len(c.Subjects), limit)])
	switch detail {
	case Brief:
		c.Advice = ruleFor(c.Name).adviceOn(c.Subjects)
	case Terse:
		for i := range c.Subjects {
			c.Subjects[i] = c.Subjects[i].withoutDetail()
		}
		c.Advice = ruleFor(c.Name).adviceOn(c.Subjects)
	default:
		c.Advice, c.Handling = "", Handling(text.LabelValue(string(c.Handling)))
		c.HoldsBack = slices.DeleteFunc([]Kind{Minor, Patch}, func(kind Kind) bool { return !slices.Contains(c.HoldsBack, kind) })
	}
	return c
}

// strip leaves each value as its label has it.
func (s *Status) strip() {
	for _, answer := range []*Answer{&s.Upgrade, &s.Patch} {
		if !slices.Contains(Verdicts(), answer.Ready) {
			answer.Ready = Unknown
		}
		answer.Offer = Offer{Target: text.LabelValue(answer.Target), Older: answer.Target != ""}
	}
	unchecked := s.Unchecked
	s.Unchecked = nil
	for _, source := range (Facts{}).sources() {
		if slices.ContainsFunc(unchecked, func(u Unchecked) bool { return u.Source == source.name }) {
			s.addUnchecked(source.name, "")
		}
	}
	if s.Update != nil {
		s.Update = &Update{From: text.LabelValue(s.Update.From), To: text.LabelValue(s.Update.To), Since: s.Update.Since}
	}
	s.Channel, s.UpdateState = text.LabelValue(s.Channel), UpdateState(text.LabelValue(string(s.UpdateState)))
	s.AcceptProblem, s.Reasoning = oneLine(s.AcceptProblem, 128), alertsNote
}

func (s Subject) withoutDetail() Subject {
	s.Detail = ""
	return s
}
