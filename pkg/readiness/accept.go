package readiness

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spokewatch/spokewatch/internal/text"
)

const maxAcceptProblems = 3

// ParseAccept reads a list of causes, separated by commas or white space. It returns those that can
// be accepted even when the error explains others that cannot.
func ParseAccept(list string) ([]Name, error) {
	var names []Name
	var problems []string
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		if rule := ruleFor(Name(word)); rule != nil && !rule.enforced {
			if !slices.Contains(names, rule.name) {
				names = append(names, rule.name)
			}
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
	for _, rule := range rules {
		switch {
		case !strings.EqualFold(word, string(rule.name)):
		case rule.enforced:
			return fmt.Sprintf("%s cannot be accepted, since the cluster itself would refuse the update", rule.name)
		default:
			return fmt.Sprintf("%s is not a cause, but %s is", quoted, rule.name)
		}
	}
	return quoted + " is not a cause"
}
