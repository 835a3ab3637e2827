package readiness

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
