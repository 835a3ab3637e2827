package checks

import (
	"slices"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// readAccepted puts in force the cluster's entries and the agent's, and says what is wrong with the cluster's.
func (d *decider) readAccepted() (problem string) {
	own, err := ParseAccept(d.Annotations[wellknown.AnnotationAccept])
	everywhere, _ := ParseAccept(d.Accept) // Whoever sets it has checked it.
	d.findings.accepted = slices.DeleteFunc(append(own, everywhere...), func(e entry) bool { return !e.ends.IsZero() && d.lasted(e.ends, 0) })
	if err != nil {
		return "Part of annotation " + wellknown.AnnotationAccept + " is ignored: " + err.Error() + "."
	}
	return ""
}

func (a Accepted) subject(c *check, name string) bool {
	return a.Covers(c.name, name) && (c.hangsOn == nil || !c.hangsOn(name))
}

// cause reports whether every subject is accepted, those that are settling included. Where the hub named only some
// of them, the others are taken to be as they were.
func (a Accepted) cause(c *check, found *finding) bool {
	if found.incomplete && !a.HasBare(c.name) && !(found.accepted && slices.ContainsFunc(a, func(e entry) bool { return e.name == c.name })) {
		return false
	}
	return !slices.ContainsFunc(found.sightings, func(s sighting) bool { return !a.subject(c, s.Name) })
}

// waives reports whether nothing that a check could find would hold an update back.
func (a Accepted) waives(c *check) bool { return a.HasBare(c.name) && c.hangsOn == nil }

func (a Accepted) needs(s *source.Source, kind readiness.Kind) bool {
	return s.Required || slices.ContainsFunc(table, func(c *check) bool {
		return slices.Contains(c.needs, s) && (kind == readiness.Minor || !c.minorOnly) && !a.waives(c)
	})
}

// Needs lists the sources without which there is no verdict on one kind of update, given what was accepted
// at the last decision.
func (f *Findings) Needs(kind readiness.Kind) []*source.Source {
	return slices.DeleteFunc(slices.Clone(source.All), func(s *source.Source) bool { return !f.accepted.needs(s, kind) })
}

// waivedFor lists the kinds of update that would need a source, were it not for what is accepted.
func (a Accepted) waivedFor(name readiness.SourceName) (kinds []readiness.Kind) {
	for _, kind := range []readiness.Kind{readiness.Minor, readiness.Patch} {
		if slices.ContainsFunc(source.All, func(s *source.Source) bool {
			return s.Name == name && Accepted(nil).needs(s, kind) && !a.needs(s, kind)
		}) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// UncheckedFor returns the unchecked sources that the verdict on one kind of update needs. status may be nil.
func UncheckedFor(status *readiness.Status, kind readiness.Kind) []readiness.Unchecked {
	if status == nil {
		return nil
	}
	var unchecked []readiness.Unchecked
	for _, u := range status.Unchecked {
		needed := slices.ContainsFunc(source.All, func(s *source.Source) bool { return s.Name == u.Source && Accepted(nil).needs(s, kind) })
		if needed && !slices.Contains(u.WaivedFor, kind) {
			unchecked = append(unchecked, u)
		}
	}
	return unchecked
}
