package readiness

import (
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
)

const (
	// The longest-lived minor versions have had some sixty releases on offer.
	maxRecommended  = 64
	maxVersionBytes = 64
)

// Offer is what a cluster is offered for one kind of update.
type Offer struct {
	// Target is the newest recommended release, or empty if there is none.
	Target string `json:"target,omitempty"`
	// Recommended is newest first, and Older is true if it leaves out older releases.
	Recommended []string `json:"recommended,omitempty"`
	Older       bool     `json:"older,omitempty"`
	// NoTargetReason and NoTargetMessage say why there is no Target.
	NoTargetReason  NoTargetReason `json:"noTargetReason,omitempty"`
	NoTargetMessage string         `json:"noTargetMessage,omitempty"`
}

// NoTargetReason is one word for why no release is recommended.
type NoTargetReason string

// The reasons for having no target.
const (
	NoChannel         NoTargetReason = "NoChannel"         // The cluster follows no channel.
	NoGraph           NoTargetReason = "NoGraph"           // It cannot fetch the graph of updates.
	ChannelLacksMinor NoTargetReason = "ChannelLacksMinor" // Its channel ends at the running minor version.
	OnlyRisky         NoTargetReason = "OnlyRisky"         // Each release on offer has a known risk.
	NotOffered        NoTargetReason = "NotOffered"        // Its channel has no such release yet.
)

// IsNextMinor reports whether the minor version of to follows that of running. Each may be a whole
// version or only its first two numbers. Both 4.23 and 5.0 follow 4.22.
func IsNextMinor(running, to string) bool {
	from, fromOK := release.MinorOf(running)
	next, nextOK := release.MinorOf(to)
	return fromOK && nextOK && next.Follows(from)
}

func offers(object *configv1.ClusterVersion, running string) (upgrade, patch Offer) {
	current, known := release.MinorOf(running)
	recommended, risky := map[Kind][]string{}, map[Kind][]string{}
	add := func(to map[Kind][]string, version string) {
		switch minor, ok := release.MinorOf(version); {
		case !known || !ok || len(version) > maxVersionBytes:
		case minor == current:
			to[Patch] = append(to[Patch], text.Name(version))
		case minor.Follows(current):
			to[Minor] = append(to[Minor], text.Name(version))
		}
	}
	for _, update := range object.Status.AvailableUpdates {
		add(recommended, update.Version)
	}
	for _, update := range object.Status.ConditionalUpdates {
		if meta.IsStatusConditionTrue(update.Conditions, "Recommended") {
			add(recommended, update.Release.Version)
		} else {
			add(risky, update.Release.Version)
		}
	}
	newer := func(versions []string) []string {
		versions = release.NewestFirst(append(versions, running))
		return versions[:slices.Index(versions, running)]
	}
	offer := func(kind Kind) (o Offer) {
		if versions := newer(recommended[kind]); len(versions) > 0 {
			return Offer{Target: versions[0], Recommended: slices.Clone(versions[:min(len(versions), maxRecommended)]), Older: len(versions) > maxRecommended}
		}
		o.NoTargetReason, o.NoTargetMessage = whyNoTarget(object, kind, current, newer(risky[kind]))
		return o
	}
	return offer(Minor), offer(Patch)
}

func whyNoTarget(object *configv1.ClusterVersion, kind Kind, running release.Minor, risky []string) (NoTargetReason, string) {
	channel := oneLine(object.Spec.Channel, maxVersionBytes)
	if len(risky) > 0 {
		return OnlyRisky, fmt.Sprintf("Only releases with known risks are offered, the newest being %s. Read the risks: oc adm upgrade --include-not-recommended", oneLine(risky[0], maxVersionBytes))
	}
	if channel == "" {
		return NoChannel, "The cluster follows no channel. Choose one: oc adm upgrade channel CHANNEL"
	}
	for _, c := range object.Status.Conditions {
		if c.Type == configv1.RetrievedUpdates && c.Status != configv1.ConditionTrue {
			return NoGraph, fmt.Sprintf("The cluster has no graph of updates, by %s. See why: oc adm upgrade",
				newSubject("RetrievedUpdates="+string(c.Status), c.Reason, "", c.LastTransitionTime.Time))
		}
	}
	if kind == Patch {
		return NotOffered, fmt.Sprintf("Channel %s offers no newer release of this minor version.", channel)
	}
	stream, last, ok := splitChannel(channel)
	if !ok || running.Before(last) {
		return NotOffered, fmt.Sprintf("Channel %s offers this release no update to the next minor version yet. A patch update may open one.", channel)
	}
	message := fmt.Sprintf("Channel %s ends at %s.", channel, last)
	for _, other := range object.Status.Desired.Channels {
		if otherStream, minor, ok := splitChannel(other); ok && otherStream == stream && minor.Follows(running) && text.LabelValue(other) == other {
			return ChannelLacksMinor, message + " Move to the next one: oc adm upgrade channel " + other
		}
	}
	return ChannelLacksMinor, message + " See which channels have this release: oc adm upgrade"
}

// splitChannel reads a name such as stable-4.18.
func splitChannel(channel string) (stream string, last release.Minor, ok bool) {
	dash := strings.LastIndex(channel, "-")
	last, ok = release.MinorOf(channel[dash+1:])
	return channel[:dash+1], last, ok
}
