package clusterversion

import (
	"fmt"
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

const (
	// The longest-lived minor versions have had some sixty releases on offer, and a release a dozen risks.
	maxOffered, maxRisksKept = 128, 16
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
	ruledOut := ruledOutEverywhere(status)
	for _, update := range status.ConditionalUpdates {
		if meta.IsStatusConditionTrue(update.Conditions, "Recommended") {
			o.recommended = append(o.recommended, update.Release.Version)
		} else {
			o.risks[text.Name(update.Release.Version)] = riskNames(update, ruledOut)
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
		if _, ok := release.MinorOf(version); ok && len(version) <= release.MaxBytes {
			kept = append(kept, text.Name(version))
		}
	}
	kept = release.NewestFirst(kept)
	return kept[:slices.Index(kept, running)]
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
		targets.Risky = append(targets.Risky, upgrade.RiskyTarget{Version: version, Risks: first(o.risks[version], maxRisks)})
	}
	targets.Older = len(recommended) + len(risky) - len(targets.Recommended) - len(targets.Risky)
	return targets
}

// offer is what the cluster itself says, before anything is approved or accepted.
func (o offers) offer(object *configv1.ClusterVersion, kind readiness.Kind) readiness.Offer {
	fits := func(minor release.Minor) bool { return kind.Leads(o.running, minor) }
	recommended, risky := ofMinors(o.recommended, fits), ofMinors(o.risky, fits)
	offer := readiness.Offer{Recommended: first(recommended, maxOffered), Older: len(recommended) > maxOffered, OlderRisky: len(risky) > maxOffered}
	for _, version := range first(risky, maxOffered) {
		risks := o.risks[version]
		offer.Risky = append(offer.Risky, readiness.RiskyRelease{Version: version, Risks: first(risks, maxRisksKept), More: len(risks) > maxRisksKept})
	}
	if len(recommended) > 0 {
		offer.Target = recommended[0]
	} else {
		offer.NoTargetReason, offer.NoTargetMessage = whyNoTarget(object, kind, o.running, risky)
	}
	return offer
}

func whyNoTarget(object *configv1.ClusterVersion, kind readiness.Kind, running release.Minor, risky []string) (readiness.NoTargetReason, string) {
	channel := text.Line(object.Spec.Channel, release.MaxBytes)
	if len(risky) > 0 {
		return readiness.OnlyRisky, fmt.Sprintf("Only releases with known risks are offered, the newest being %s. Read the risks: oc adm upgrade --include-not-recommended", text.Line(risky[0], release.MaxBytes))
	}
	if channel == "" {
		return readiness.NoChannel, "The cluster follows no channel. Choose one: oc adm upgrade channel CHANNEL"
	}
	for _, c := range object.Status.Conditions {
		if c.Type == configv1.RetrievedUpdates && c.Status != configv1.ConditionTrue {
			return readiness.NoGraph, fmt.Sprintf("The cluster has no graph of updates, by %s. See why: oc adm upgrade",
				readiness.Subject{Name: text.Line("RetrievedUpdates="+string(c.Status), release.MaxBytes), Reason: text.Line(c.Reason, text.MaxLineBytes)})
		}
	}
	if kind == readiness.Patch {
		return readiness.NotOffered, fmt.Sprintf("Channel %s offers no newer release of this minor version.", channel)
	}
	stream, last, ok := release.SplitChannel(channel)
	if !ok || running.Before(last) {
		return readiness.NotOffered, fmt.Sprintf("Channel %s offers this release no update to the next minor version yet. A patch update may open one.", channel)
	}
	message := fmt.Sprintf("Channel %s ends at %s.", channel, last)
	isNext := func(minor release.Minor) bool {
		_, twoAhead := running.HopTo(minor)
		return minor.Follows(running) || stream == "eus-" && twoAhead
	}
	for _, other := range object.Status.Desired.Channels {
		if otherStream, minor, ok := release.SplitChannel(other); ok && otherStream == stream && isNext(minor) && text.LabelValue(other) == other {
			return readiness.ChannelLacksMinor, message + " Move to the next one: oc adm upgrade channel " + other
		}
	}
	return readiness.ChannelLacksMinor, message + " See which channels have this release: oc adm upgrade"
}
