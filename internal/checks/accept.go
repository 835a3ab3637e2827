package checks

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

const (
	maxAcceptProblems = 3
	// Each entry is tried on each subject at every decision.
	maxAcceptEntries = 1000
)

// Accepted is a list of entries, each of the form NAME[:SUBJECT][@DATE].
type Accepted []entry

type entry struct {
	name readiness.Name
	// subject is empty in a bare entry, and may hold stars.
	subject string
	// ends is the midnight at which it becomes void, or zero.
	ends time.Time
}

// keyword is a name with which an entry may begin.
type keyword struct {
	name readiness.Name
	// objection says why an entry with this subject, which may be empty, accepts nothing. It is empty for a good entry.
	objection func(subject string) string
}

// keywords has one for each cause, and those that widen the choice of targets.
func keywords() (all []keyword) {
	for _, c := range table {
		all = append(all, keyword{c.name, c.objection})
	}
	return append(all, targetKeywords...)
}

func (c *check) objection(subject string) string {
	switch {
	case c.enforced:
		return fmt.Sprintf("%s cannot be accepted, since the cluster itself would refuse the update", c.name)
	case c.hangsOn != nil && c.hangsOn(subject):
		return fmt.Sprintf("%s:%s cannot be accepted, since the update would hang", c.name, subject)
	}
	return ""
}

var (
	spacedMark = regexp.MustCompile(`\s*([:@])[ \t]*`)
	// A subject is a name that Kubernetes or Prometheus allows, or a condition such as Failing=True.
	subjectPattern = regexp.MustCompile(`^[\w*][\w*./:=+-]*$`)
)

// ParseAccept reads entries that are separated by commas or white space. It returns the good ones even
// when the error explains others.
func ParseAccept(list string) (Accepted, error) {
	var accepted Accepted
	var problems []string
	known := keywords()
	// A space before a colon or a date must not leave a bare entry, which would accept far more than was meant.
	list = spacedMark.ReplaceAllString(strings.TrimPrefix(list, "\uFEFF"), "$1")
	for field := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\n' }) {
		// For the same reason "PoolPaused canary" is void as a whole.
		entries, problem := parseEntries(strings.Fields(field), known)
		if accepted = append(accepted, entries...); len(accepted) > maxAcceptEntries {
			return nil, fmt.Errorf("there are over %d entries, so none counts", maxAcceptEntries)
		}
		if problem != "" && len(problems) < maxAcceptProblems {
			problems = append(problems, problem)
		}
	}
	if len(problems) > 0 {
		return accepted, errors.New(strings.Join(problems, "; "))
	}
	return accepted, nil
}

func parseEntries(words []string, known []keyword) (entries []entry, problem string) {
	for _, word := range words {
		e, problem := parseEntry(word, known)
		if problem != "" && len(words) > 1 {
			problem += ", which voids " + quote(strings.Join(words, " "))
		}
		if problem != "" {
			return nil, problem
		}
		entries = append(entries, e)
	}
	return entries, ""
}

func parseEntry(word string, known []keyword) (e entry, problem string) {
	undated, date, dated := strings.Cut(word, "@")
	name, subject, named := strings.Cut(undated, ":")
	i := slices.IndexFunc(known, func(k keyword) bool { return strings.EqualFold(name, string(k.name)) })
	if i < 0 {
		return e, quote(name) + " is not a cause"
	}
	e = entry{name: known[i].name, subject: subject}
	day, err := time.Parse(time.DateOnly, date)
	switch objection := known[i].objection(subject); {
	case objection != "":
		return e, objection
	case name != string(e.name):
		return e, fmt.Sprintf("%s is not a cause, but %s is", quote(name), e.name)
	case named && (len(subject) > maxNameBytes || !subjectPattern.MatchString(subject)):
		return e, quote(word) + " needs a subject's name after the colon, in which only * is special"
	case dated && err != nil:
		return e, quote(word) + " needs a date after the @, as in 2027-01-31"
	case dated:
		e.ends = day.AddDate(0, 0, 1)
	}
	return e, ""
}

func quote(s string) string { return fmt.Sprintf("%q", text.Cut(s, 60)) }

// Covers reports whether an entry accepts one subject of a cause.
func (a Accepted) Covers(name readiness.Name, subject string) bool {
	return slices.ContainsFunc(a, func(e entry) bool { return e.name == name && (e.subject == "" || matches(e.subject, subject)) })
}

// HasBare reports whether an entry has this name and no subject.
func (a Accepted) HasBare(name readiness.Name) bool {
	return slices.ContainsFunc(a, func(e entry) bool { return e.name == name && e.subject == "" })
}

// matches lets each star stand for any text. path.Match would stop at the slash in a budget's name.
func matches(pattern, name string) bool {
	piece, pattern, starred := strings.Cut(pattern, "*")
	name, found := strings.CutPrefix(name, piece)
	if !starred {
		return found && name == ""
	}
	for found {
		if piece, pattern, starred = strings.Cut(pattern, "*"); !starred {
			return strings.HasSuffix(name, piece)
		}
		_, name, found = strings.Cut(name, piece)
	}
	return false
}
