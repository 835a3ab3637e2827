package upgrade

import (
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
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

func nextMinorTargets(running string, status configv1.ClusterVersionStatus) *Targets {
	current, known := release.MinorOf(running)
	if !known {
		return nil
	}
	isLater := func(version string) bool {
		offered, ok := release.MinorOf(version)
		return ok && current.Before(offered)
	}
	var recommended []string
	for _, update := range status.AvailableUpdates {
		if isLater(update.Version) {
			recommended = append(recommended, text.Name(update.Version))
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
	recommended, risky := release.NewestFirst(recommended), release.NewestFirst(slices.Collect(maps.Keys(risksOf)))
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
