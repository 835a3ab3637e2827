package wellknown

import "strings"

// Labels about a zone outage, and about replacing a control-plane node.
const (
	// ZoneIDLabelPrefix is followed by the physical id of a zone that has nodes.
	ZoneIDLabelPrefix = "zone-id.spokewatch.io/"
	LabelZoneDown     = Prefix + "zone-down"
	LabelReplaceReady = Prefix + "replace-ready"
)

// IsPerZoneLabel reports whether a label key stands for one zone, by its name or its id.
func IsPerZoneLabel(key string) bool {
	return strings.HasPrefix(key, ZoneLabelPrefix) || strings.HasPrefix(key, ZoneIDLabelPrefix)
}
