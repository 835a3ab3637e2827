package upgrades

import (
	"errors"
	"regexp"
	"strings"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Goal is the value of --to: a minor version such as 4.19, or a release such as 4.19.3. The zero
// value stands for whatever is recommended.
type Goal struct{ minor, release string }

var goalPattern = regexp.MustCompile(`^v?((?:0|[1-9]\d{0,3})\.(?:0|[1-9]\d{0,3}))(\..+)?$`)

// Set implements pflag.Value.
func (g *Goal) Set(text string) error {
	invalid := errors.New("give a minor version such as 4.19, or a release such as 4.19.3")
	match := goalPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return invalid
	}
	if *g = (Goal{minor: match[1]}); match[2] != "" {
		g.release = match[1] + match[2]
		if !release.IsWhole(g.release) {
			return invalid
		}
	}
	return nil
}

func (g *Goal) String() string {
	if g.release != "" {
		return g.release
	}
	return g.minor
}

// Type implements pflag.Value.
func (*Goal) Type() string { return "version" }

// Minor is the goal's first two numbers.
func (g *Goal) Minor() string { return g.minor }

// IsSet is false for the zero value.
func (g *Goal) IsSet() bool { return g.minor != "" }

// Concerns reports whether an update of that kind could take a cluster from the running version to the goal.
func (g *Goal) Concerns(kind readiness.Kind, running string) bool {
	switch {
	case !g.IsSet():
		return true
	case kind == readiness.Patch:
		return strings.HasPrefix(running, g.minor+".")
	}
	return release.IsNextMinor(running, g.minor)
}

// Admits reports whether a release meets the goal.
func (g *Goal) Admits(version string) bool {
	if g.release != "" {
		return version == g.release
	}
	return !g.IsSet() || strings.HasPrefix(version, g.minor+".")
}

func (g *Goal) reachesBelow(version string) bool {
	if g.release != "" {
		return release.AtLeast(version, g.release)
	}
	return !minorOf(version).Before(minorOf(g.minor))
}
