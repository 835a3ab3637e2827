package readiness

import (
	"slices"

	"github.com/spokewatch/spokewatch/internal/release"
)

// Offer is what a cluster is offered for one kind of update.
type Offer struct {
	// Target is the newest of Recommended, or empty if there is none.
	Target string `json:"target,omitempty"`
	// Recommended has the releases that can be targets: those that the cluster is recommended or whose risks are
	// accepted, if they are approved. It is newest first, and Older is true if it leaves out older releases.
	Recommended []string `json:"recommended,omitempty"`
	Older       bool     `json:"older,omitempty"`
	// NoTargetReason and NoTargetMessage say why there is no Target.
	NoTargetReason  NoTargetReason `json:"noTargetReason,omitempty"`
	NoTargetMessage string         `json:"noTargetMessage,omitempty"`
	// Risky has the releases to which a known risk applies, newest first. OlderRisky is true if it leaves some out,
	// which are then not among Recommended either.
	Risky      []RiskyRelease `json:"risky,omitempty"`
	OlderRisky bool           `json:"olderRisky,omitempty"`
	// Approved has the approved releases that this kind of update could lead to. It is nil if none needs an approval,
	// or the report had no room for them.
	Approved []string `json:"approved,omitzero"`
	// WithoutGraph is true if nobody recommends the targets, which count because NoGraph is accepted.
	WithoutGraph bool `json:"withoutGraph,omitempty"`
}

// RiskyRelease is a release that is supported, but not recommended for this cluster.
type RiskyRelease struct {
	Version string `json:"version"`
	// Risks apply to the cluster and stand in the way. Accepted apply too. More is true if there are others.
	Risks    []string `json:"risks,omitempty"`
	Accepted []string `json:"accepted,omitempty"`
	More     bool     `json:"more,omitempty"`
}

// IsAccepted reports whether every risk that applies is known, and accepted.
func (r RiskyRelease) IsAccepted() bool { return len(r.Risks) == 0 && len(r.Accepted) > 0 && !r.More }

// RisksOf returns nil for a release that is not listed as risky.
func (o Offer) RisksOf(version string) *RiskyRelease {
	if i := slices.IndexFunc(o.Risky, func(r RiskyRelease) bool { return r.Version == version }); i >= 0 {
		return &o.Risky[i]
	}
	return nil
}

// Leads reports whether an update of this kind goes from the one minor version to the other.
func (k Kind) Leads(from, to release.Minor) bool {
	return k == Patch && to == from || k == Minor && to.Follows(from)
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
	NotApproved       NoTargetReason = "NotApproved"       // No approved release is recommended.
)
