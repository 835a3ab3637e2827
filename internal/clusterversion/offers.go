package clusterversion

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

const (
	// The longest-lived minor versions have had some sixty releases on offer.
	maxRecommended  = 64
	maxVersionBytes = 64
	// The "upgrade" object of a report lists only the newest few.
	maxListed, maxListedRisky, maxRisks = 10, 5, 8
)

// offers are the releases that a cluster may update to. Each list is newest first.
type offers struct {
	running            release.Minor
	recommended, risky []string
	// risks names what applies to this cluster, for each risky release.
	risks map[string][]string
}

func readOffers(status configv1.ClusterVersionStatus, running string) offers {
	minor, known := release.MinorOf(running)
	o := offers{running: minor, risks: map[string][]string{}}
	if !known {
		return o
	}
	for _, update := range status.AvailableUpdates {
		o.recommended = append(o.recommended, update.Version)
	}
	for _, update := range status.ConditionalUpdates {
		if meta.IsStatusConditionTrue(update.Conditions, "Recommended") {
			o.recommended = append(o.recommended, update.Release.Version)
		} else {
			o.risks[text.Name(update.Release.Version)] = riskNames(update)
		}
	}
	o.recommended = newerThan(running, o.recommended)
	for _, version := range o.recommended {
		delete(o.risks, version)
	}
	o.risky = newerThan(running, slices.Collect(maps.Keys(o.risks)))
	return o
}

func newerThan(running string, versions []string) []string {
	kept := []string{running}
	for _, version := range versions {
		if _, ok := release.MinorOf(version); ok && len(version) <= maxVersionBytes {
			kept = append(kept, text.Name(version))
		}
	}
	kept = release.NewestFirst(kept)
	return kept[:slices.Index(kept, running)]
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
	return first(slices.Sorted(maps.Keys(applies)), maxRisks)
}

// first returns a copy, so that it keeps no longer list alive.
func first(names []string, limit int) []string {
	return slices.Clone(names[:min(len(names), limit)])
}

func ofMinors(versions []string, wanted func(release.Minor) bool) (kept []string) {
	for _, version := range versions {
		if minor, _ := release.MinorOf(version); wanted(minor) {
			kept = append(kept, version)
		}
	}
	return kept
}

// laterMinors returns nil if no release of a later minor version is offered.
func (o offers) laterMinors() *upgrade.Targets {
	recommended, risky := ofMinors(o.recommended, o.running.Before), ofMinors(o.risky, o.running.Before)
	if len(recommended)+len(risky) == 0 {
		return nil
	}
	targets := &upgrade.Targets{Recommended: first(recommended, maxListed)}
	for _, version := range first(risky, maxListedRisky) {
		targets.Risky = append(targets.Risky, upgrade.RiskyTarget{Version: version, Risks: o.risks[version]})
	}
	targets.Older = len(recommended) + len(risky) - len(targets.Recommended) - len(targets.Risky)
	return targets
}

func (o offers) offer(object *configv1.ClusterVersion, kind readiness.Kind) (offer readiness.Offer) {
	fits := func(minor release.Minor) bool {
		return kind == readiness.Patch && minor == o.running || kind == readiness.Minor && minor.Follows(o.running)
	}
	if versions := ofMinors(o.recommended, fits); len(versions) > 0 {
		return readiness.Offer{Target: versions[0], Recommended: first(versions, maxRecommended), Older: len(versions) > maxRecommended}
	}
	offer.NoTargetReason, offer.NoTargetMessage = whyNoTarget(object, kind, o.running, ofMinors(o.risky, fits))
	return offer
}

func whyNoTarget(object *configv1.ClusterVersion, kind readiness.Kind, running release.Minor, risky []string) (readiness.NoTargetReason, string) {
	channel := text.Line(object.Spec.Channel, maxVersionBytes)
	if len(risky) > 0 {
		return readiness.OnlyRisky, fmt.Sprintf("Only releases with known risks are offered, the newest being %s. Read the risks: oc adm upgrade --include-not-recommended", text.Line(risky[0], maxVersionBytes))
	}
	if channel == "" {
		return readiness.NoChannel, "The cluster follows no channel. Choose one: oc adm upgrade channel CHANNEL"
	}
	for _, c := range object.Status.Conditions {
		if c.Type == configv1.RetrievedUpdates && c.Status != configv1.ConditionTrue {
			return readiness.NoGraph, fmt.Sprintf("The cluster has no graph of updates, by %s. See why: oc adm upgrade",
				readiness.Subject{Name: text.Line("RetrievedUpdates="+string(c.Status), maxVersionBytes), Reason: text.Line(c.Reason, text.MaxLineBytes)})
		}
	}
	if kind == readiness.Patch {
		return readiness.NotOffered, fmt.Sprintf("Channel %s offers no newer release of this minor version.", channel)
	}
	stream, last, ok := splitChannel(channel)
	if !ok || running.Before(last) {
		return readiness.NotOffered, fmt.Sprintf("Channel %s offers this release no update to the next minor version yet. A patch update may open one.", channel)
	}
	message := fmt.Sprintf("Channel %s ends at %s.", channel, last)
	for _, other := range object.Status.Desired.Channels {
		if otherStream, minor, ok := splitChannel(other); ok && otherStream == stream && minor.Follows(running) && text.LabelValue(other) == other {
			return readiness.ChannelLacksMinor, message + " Move to the next one: oc adm upgrade channel " + other
		}
	}
	return readiness.ChannelLacksMinor, message + " See which channels have this release: oc adm upgrade"
}

// splitChannel reads a name such as stable-4.18.
func splitChannel(channel string) (stream string, last release.Minor, ok bool) {
	dash := strings.LastIndex(channel, "-")
	last, ok = release.MinorOf(channel[dash+1:])
	return channel[:dash+1], last, ok
}
