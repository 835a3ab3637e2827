package wellknown

// Labels that say whether a cluster is ready to update, and how an update is going.
const (
	// LabelUpgradeReady and LabelPatchReady are verdicts: each is safe to select on alone.
	LabelUpgradeReady = Prefix + "upgrade-ready"
	LabelPatchReady   = Prefix + "patch-ready"

	LabelUpgradeTarget = Prefix + "upgrade-target"
	LabelPatchTarget   = Prefix + "patch-target"
	LabelChannel       = Prefix + "channel"
	LabelUpdateState   = Prefix + "update-state"
	// LabelNodesBehind is "true" or absent.
	LabelNodesBehind = Prefix + "nodes-behind"
	// CauseLabelPrefix is followed by the name of a cause that stands in an update's way.
	CauseLabelPrefix = "cause.spokewatch.io/"
)

// AnnotationAccept lists what is to hold back no update of this cluster, as CAUSE[:SUBJECT][@DATE], separated by commas.
const AnnotationAccept = Prefix + "accept"

// AnnotationApprovedReleases lists, separated by commas, the only releases that can be this cluster's targets.
const AnnotationApprovedReleases = Prefix + "approved-releases"
