package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"github.com/spokewatch/spokewatch/pkg/internal/text"
)

// An old cluster is offered a hundred releases; people choose among the newest.
const (
	maxRecommended = 10
	maxRisky       = 5
	maxRisks       = 8
)

// Targets are the releases of a later minor version that a cluster is offered, newest first.
type Targets struct {
	Recommended []string      `json:"recommended,omitempty"`
	Risky       []RiskyTarget `json:"risky,omitempty"`
	// Older counts the releases left out of both lists.
	Older int `json:"older,omitempty"`
}

// RiskyTarget is a release that is supported but not recommended for this cluster.
type RiskyTarget struct {
	Version string   `json:"version"`
	Risks   []string `json:"risks,omitempty"`
}

type minorVersion struct{ major, minor int }

func (v minorVersion) String() string { return fmt.Sprintf("%d.%d", v.major, v.minor) }

var minorPattern = regexp.MustCompile(`^v?(\d{1,9})\.(\d{1,9})(?:\D|$)`)

func minorOf(version string) (minorVersion, bool) {
	match := minorPattern.FindStringSubmatch(version)
	if match == nil {
		return minorVersion{}, false
	}
	major, _ := strconv.Atoi(match[1]) // The pattern admits only numbers that fit.
	minor, _ := strconv.Atoi(match[2])
	return minorVersion{major, minor}, true
}

func nextMinorTargets(running string, status configv1.ClusterVersionStatus) *Targets {
	current, known := minorOf(running)
	if !known {
		return nil
	}
	isLater := func(version string) bool {
		offered, ok := minorOf(version)
		return ok && cmp.Or(cmp.Compare(offered.major, current.major), cmp.Compare(offered.minor, current.minor)) > 0
	}
	var recommended []string
	for _, release := range status.AvailableUpdates {
		if isLater(release.Version) {
			recommended = append(recommended, text.Name(release.Version))
		}
	}
	risksOf := map[string][]string{}
	for _, update := range status.ConditionalUpdates {
		switch version := text.Name(update.Release.Version); {
		case !isLater(version):
		case meta.IsStatusConditionTrue(update.Conditions, "Recommended"):
			recommended = append(recommended, version)
		default:
			risksOf[version] = riskNames(update)
		}
	}
	for _, version := range recommended {
		delete(risksOf, version)
	}
	recommended, risky := newestFirst(recommended), newestFirst(slices.Collect(maps.Keys(risksOf)))
	if len(recommended)+len(risky) == 0 {
		return nil
	}
	targets := &Targets{Recommended: slices.Clone(recommended[:min(len(recommended), maxRecommended)])}
	for _, version := range risky[:min(len(risky), maxRisky)] {
		targets.Risky = append(targets.Risky, RiskyTarget{Version: version, Risks: risksOf[version]})
	}
	targets.Older = len(recommended) + len(risky) - len(targets.Recommended) - len(targets.Risky)
	return targets
}

// riskNames leaves out the risks that the cluster has found not to apply to it.
func riskNames(update configv1.ConditionalUpdate) []string {
	applies := map[string]bool{}
	for _, name := range update.RiskNames {
		applies[text.Name(name)] = true
	}
	for _, risk := range update.Risks {
		applies[text.Name(risk.Name)] = !meta.IsStatusConditionFalse(risk.Conditions, "Applies")
	}
	maps.DeleteFunc(applies, func(_ string, applies bool) bool { return !applies })
	names := slices.Sorted(maps.Keys(applies))
	return slices.Clone(names[:min(len(names), maxRisks)])
}

// newestFirst sorts and removes repeats. What is not a semantic version goes last.
func newestFirst(versions []string) []string {
	parsed := make(map[string]*utilversion.Version, len(versions))
	for _, version := range versions {
		semantic, err := utilversion.ParseSemantic(version)
		if err != nil {
			semantic = utilversion.MajorMinor(0, 0)
		}
		parsed[version] = semantic
	}
	return slices.SortedFunc(maps.Keys(parsed), func(a, b string) int {
		switch {
		case parsed[a].GreaterThan(parsed[b]):
			return -1
		case parsed[a].LessThan(parsed[b]):
			return 1
		default:
			return cmp.Compare(a, b)
		}
	})
}
