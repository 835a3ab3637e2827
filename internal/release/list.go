package release

import (
	"fmt"
	"strings"
	"unicode"

	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/spokewatch/spokewatch/internal/text"
)

// MaxBytes is the length of the longest version that is taken for one.
const MaxBytes = 64

const maxListed = 64

// ParseList reads whole versions that are separated by commas or white space, and returns them newest first.
// It returns the good ones even when the error names another.
func ParseList(list string) ([]string, error) {
	var releases []string
	var err error
	words := 0
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '\uFEFF' || unicode.IsSpace(r) }) {
		if words++; words > maxListed {
			return nil, fmt.Errorf("there are over %d releases, so none counts", maxListed)
		}
		version := strings.TrimPrefix(strings.ToLower(word), "v")
		if _, known := MinorOf(version); known && len(version) <= MaxBytes && IsWhole(version) && version[0] != 'v' {
			releases = append(releases, version)
		} else if err == nil {
			err = fmt.Errorf("%q is not a whole release such as 4.19.3", text.Cut(word, MaxBytes))
		}
	}
	return NewestFirst(releases), err
}

// IsWhole reports whether a version has all three of its numbers, and so can be compared.
func IsWhole(version string) bool {
	_, err := utilversion.ParseSemantic(version)
	return err == nil
}

// AtLeast reports whether version is floor or a later one. A pre-release comes before its release.
// It is false if either is not whole.
func AtLeast(version, floor string) bool {
	parsed, err := utilversion.ParseSemantic(version)
	if err != nil {
		return false
	}
	order, err := parsed.Compare(floor)
	return err == nil && order >= 0
}
