// Package checks decides whether a cluster is ready to update. It has no clock and does no I/O.
//
// A check looks in a cluster's facts for one cause, which is a thing that stands in an update's way.
// Findings remembers what the checks have found, so that a cause appears at once and goes only when it
// has stayed away for a while, which is called settling. Decide turns the findings into verdicts.
//
// To add a cause, write a file like failing.go, and give it a row in the table below.
package checks

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// table has every check, in the order in which a report lists the causes.
var table = []*check{
	adminAck,
	operatorNotUpgradeable,
	overrides,
	notUpgradeable,
	updating,
	failing,
	releaseRejected,
	versionOperatorDown,
	operatorUnhealthy,
	poolUpdating,
	poolPaused,
	poolDegraded,
	nodeNotReady,
	nodeUnavailable,
	etcdUnhealthy,
	drainBlocked,
	webhookDown,
	removedAPIs,
	alertFiring,
}

// check is all that there is to know about one cause.
type check struct {
	name readiness.Name
	// needs are the sources that it looks at. The first is the one in which it finds its subjects.
	needs []*source.Source
	// find returns what the cause is about, or nothing if it does not hold. A source that has not been
	// read has empty facts, and an empty answer is not believed then.
	find func(*cluster) []readiness.Subject
	// unclear, if set, says why the facts cannot show that the cause is absent, or is empty if they can.
	unclear func(*source.Facts) string
	// advice says what to do. NAME in it stands for the subjects, and ENTRY for the entries that would accept
	// them. adviceOn, if set, replaces it.
	advice   string
	adviceOn func([]readiness.Subject) string

	// minorOnly is true if it holds back no patch update. minorOnlyOn, if set, decides that for each cluster.
	minorOnly   bool
	minorOnlyOn func(*source.Facts) bool
	// enforced is true if the cluster itself would refuse the update, so that the cause cannot be accepted.
	enforced bool
	// hangsOn, if set, picks the subjects that cannot be accepted, since no update could finish.
	hangsOn func(subject string) bool
	// passes is true if it ends with nobody's help.
	passes bool
}

// Names lists every cause.
func Names() []readiness.Name {
	names := make([]readiness.Name, len(table))
	for i, c := range table {
		names[i] = c.name
	}
	return names
}

// Reading is what is known of a cluster at one time.
type Reading struct {
	*source.Facts
	// Has reports whether the facts speak for a source: it has been read, or the cluster can lack it.
	Has func(*source.Source) bool
	Now time.Time
	// LastZones is what the last report says of the zones. It may be nil.
	LastZones *zone.Status
}

// cluster is what a check looks at.
type cluster struct {
	Reading
	// found is what this check has found before. It may be nil.
	found *finding
	// due is when the same facts may give another answer, or zero.
	due time.Time
}

// lasted reports whether something has gone on for long enough to count. If not, the check is run again when it will have.
func (c *cluster) lasted(since time.Time, patience time.Duration) bool {
	due := since.Add(patience)
	if due.After(c.Now) && (c.due.IsZero() || due.Before(c.due)) {
		c.due = due
	}
	return !due.After(c.Now)
}

// A namespace, a slash and a name.
const maxNameBytes = 63 + 1 + 253

// subject makes a spoke's text fit for a report.
func subject(name, reason, detail string, since time.Time) readiness.Subject {
	return readiness.Subject{
		Name: text.Line(name, maxNameBytes), Reason: text.Line(reason, text.MaxLineBytes), Detail: text.Line(detail, source.MaxMessageBytes), Since: text.Time(since),
	}
}

// oldestFirst sorts in place.
func oldestFirst(subjects []readiness.Subject) []readiness.Subject {
	slices.SortFunc(subjects, func(a, b readiness.Subject) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name)) })
	return subjects
}

// advise is about the subjects that are not accepted.
func (c *check) advise(subjects []readiness.Subject) string {
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s readiness.Subject) bool { return s.Accepted })
	if c.adviceOn != nil {
		return c.adviceOn(subjects)
	}
	return fillIn(c.advice, c.name, subjects)
}

// fillIn completes a piece of advice. People paste it into a shell, and the names in it come from a spoke,
// so a name is used only if it can mean nothing else there.
func fillIn(advice string, cause readiness.Name, subjects []readiness.Subject) string {
	var names, entries []string
	for _, s := range subjects {
		if len(validation.IsDNS1123Subdomain(s.Name)) == 0 {
			names = append(names, s.Name)
		}
		if subjectPattern.MatchString(s.Name) && !strings.Contains(s.Name, "*") {
			entries = append(entries, string(cause)+":"+s.Name)
		}
	}
	return strings.NewReplacer(
		"NAME", cmp.Or(strings.Join(names, " "), "NAME"),
		"ENTRY", cmp.Or(strings.Join(entries, ","), string(cause)+":SUBJECT"),
	).Replace(advice)
}

// knowsTopology is also true if the last report has told it. Old clusters have none.
func (r Reading) knowsTopology() bool { return r.Topology != "" || r.Has(source.Infrastructure) }
