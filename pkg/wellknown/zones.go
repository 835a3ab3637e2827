package wellknown

// Labels about a zone outage, and about replacing a control-plane node.
const (
	// ZoneIDLabelPrefix is followed by the physical id of a zone that has nodes.
	ZoneIDLabelPrefix = "zone-id.spokewatch.io/"
	LabelZoneDown     = Prefix + "zone-down"
	LabelReplaceReady = Prefix + "replace-ready"
)
