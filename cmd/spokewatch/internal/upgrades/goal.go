package upgrades

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"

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
	match := goalPattern.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return invalid
	}
	if *g = (Goal{minor: match[1]}); match[2] != "" {
		g.release = match[1] + match[2]
		if _, err := utilversion.ParseSemantic(g.release); err != nil {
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

func (g *Goal) admits(release string) bool {
	if g.release != "" {
		return release == g.release
	}
	return strings.HasPrefix(release, g.minor+".")
}

// Reasons for having no target that only a Goal can give.
const (
	notRecommended readiness.NoTargetReason = "NotRecommended"
	notListed      readiness.NoTargetReason = "NotListed"
)

// narrow keeps the releases that meet the goal. It never opens a verdict.
func (g *Goal) narrow(answer readiness.Answer) readiness.Answer {
	if !g.IsSet() || answer.Target == "" {
		return answer
	}
	offered := answer.Recommended
	if kept := slices.DeleteFunc(slices.Clone(offered), func(r string) bool { return !g.admits(r) }); len(kept) > 0 {
		answer.Target, answer.Recommended = kept[0], kept
		return answer
	}
	verdict, offer := readiness.NoTarget, readiness.Offer{
		NoTargetReason:  notRecommended,
		NoTargetMessage: fmt.Sprintf("%s is not recommended for this cluster. Its newest recommended release is %s.", g, answer.Target),
	}
	if answer.Older && !g.isNewerThan(offered[len(offered)-1]) {
		verdict, offer = readiness.Unknown, readiness.Offer{
			NoTargetReason:  notListed,
			NoTargetMessage: fmt.Sprintf("The report lists only the newest recommended releases, and %s is older. See them all: oc adm upgrade", g),
		}
	}
	if answer.Offer = offer; answer.Ready == readiness.Ready {
		answer.Ready = verdict
	}
	return answer
}

func (g *Goal) isNewerThan(release string) bool {
	goal, err := utilversion.ParseSemantic(g.release)
	if err != nil {
		goal = utilversion.MustParseMajorMinor(g.minor)
	}
	other, err := utilversion.ParseSemantic(release)
	return err == nil && goal.GreaterThan(other)
}
