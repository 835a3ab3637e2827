package report

import (
	"slices"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
)

// detail is how much of its readiness a report has room for.
type detail int

const (
	// brief names two subjects of each cause, and the ten newest releases.
	brief detail = iota
	// terse names one subject, without its detail, and only the targets.
	terse
	// bare has little but what the labels need.
	bare
)

// shedReadiness returns a copy with less detail and the same labels. It returns nil for nil.
func shedReadiness(s *readiness.Status, level detail) *readiness.Status {
	if s == nil {
		return nil
	}
	shed := *s
	shed.Causes = nil
	for _, cause := range s.Causes {
		shed.Causes = append(shed.Causes, shedCause(cause, level))
	}
	releases := 10
	if level > brief {
		releases = 1
	}
	for _, answer := range []*readiness.Answer{&shed.Upgrade, &shed.Patch} {
		answer.Offer = shedOffer(answer.Offer, releases)
	}
	if level == bare {
		strip(&shed)
	}
	return &shed
}

// shedOffer keeps the risks of each release that it keeps, since their acceptance may be withdrawn.
func shedOffer(o readiness.Offer, releases int) readiness.Offer {
	if len(o.Recommended) > releases {
		o.Recommended, o.Older = o.Recommended[:releases], true
	}
	risky := o.Risky
	o.Risky = nil
	for i, r := range risky {
		if i < releases-1 || slices.Contains(o.Recommended, r.Version) {
			o.Risky = append(o.Risky, r)
		}
	}
	o.OlderRisky = o.OlderRisky || len(o.Risky) < len(risky)
	// The approvals only explain. Part of the list would mislead, and no target is lost with it.
	if len(o.Approved) > releases {
		o.Approved = nil
	}
	return o
}

func shedCause(c readiness.Cause, level detail) readiness.Cause {
	limit := int(bare - level)
	c.More = c.More || len(c.Subjects) > limit
	c.Subjects = slices.Clone(c.Subjects[:min(len(c.Subjects), limit)])
	if level >= terse {
		for i := range c.Subjects {
			c.Subjects[i].Detail = ""
		}
	}
	// Advice ends in a command, so it is never cut short.
	if level == bare || level == terse && len(c.Advice) > text.MaxLineBytes {
		c.Advice = ""
	}
	return c
}

// strip leaves each value as its label has it.
func strip(s *readiness.Status) {
	for _, answer := range []*readiness.Answer{&s.Upgrade, &s.Patch} {
		risky := answer.RisksOf(answer.Target) != nil
		answer.Offer = readiness.Offer{Target: text.LabelValue(answer.Target), Older: answer.Target != "", WithoutGraph: answer.WithoutGraph}
		if risky {
			answer.Risky = []readiness.RiskyRelease{{Version: answer.Target, More: true}}
		}
	}
	s.Completed, s.ApprovalProblem, s.Unchecked = nil, "", slices.Clone(s.Unchecked)
	for i := range s.Unchecked {
		s.Unchecked[i].Problem = ""
	}
	if s.Update != nil {
		s.Update = &readiness.Update{From: text.LabelValue(s.Update.From), To: text.LabelValue(s.Update.To), Since: s.Update.Since, StalledAt: s.Update.StalledAt}
	}
	s.PausedPools = nil
	s.Channel, s.AcceptProblem, s.Reasoning = text.LabelValue(s.Channel), text.Line(s.AcceptProblem, 128), noRoom
}

const noRoom = "The report has no room for the reasons."

// shedReplace returns a copy with the same verdict and no names. It returns nil for nil.
func shedReplace(s *replace.Status) *replace.Status {
	if s == nil {
		return nil
	}
	shed := *s
	shed.Nodes, shed.NodesCut, shed.Reasoning = nil, true, noRoom
	return &shed
}
