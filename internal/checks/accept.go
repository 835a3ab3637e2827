package checks

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

const maxAcceptProblems = 3

// ParseAccept reads a list of causes, separated by commas or white space. It returns those that can
// be accepted even when the error explains others that cannot.
func ParseAccept(list string) ([]readiness.Name, error) {
	var names []readiness.Name
	var problems []string
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if slices.ContainsFunc(table, func(c *check) bool { return string(c.name) == word && !c.enforced }) {
			names = append(names, readiness.Name(word))
		} else if len(problems) < maxAcceptProblems {
			problems = append(problems, whyNotAccepted(word))
		}
	}
	if len(problems) > 0 {
		return names, errors.New(strings.Join(problems, "; "))
	}
	return names, nil
}

func whyNotAccepted(word string) string {
	quoted := fmt.Sprintf("%q", text.Cut(word, 40))
	for _, c := range table {
		switch {
		case !strings.EqualFold(word, string(c.name)):
		case c.enforced:
			return fmt.Sprintf("%s cannot be accepted, since the cluster itself would refuse the update", c.name)
		default:
			return fmt.Sprintf("%s is not a cause, but %s is", quoted, c.name)
		}
	}
	return quoted + " is not a cause"
}
