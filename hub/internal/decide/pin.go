package decide

import (
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// recordedPin is the pin label. Taking that away asks for a new pin, but only if the report stays:
// a tool that replaces the whole object takes both, and means nothing by it.
func (d *draft) recordedPin(known *report.Report) string {
	if pin, found := d.cluster.Labels[wellknown.LabelPinnedZone]; found || d.memory.noRoom || pinOf(d.published) != "" {
		return pin
	}
	return pinOf(known)
}

func pinOf(r *report.Report) string {
	if r == nil || r.Zones == nil {
		return ""
	}
	return r.Zones.Pin
}

// carryPinRequest keeps a pin that was set by hand when its annotation goes together with the report,
// as when a cluster moves between a ManagedCluster and a ClusterDeployment. The agent may not write
// that annotation, so the report holds the request until someone sets it again or edits the pin.
func (d *draft) carryPinRequest(last *report.Report) {
	switch _, annotated := d.cluster.Annotations[wellknown.AnnotationPinZone]; {
	case annotated, d.pin != pinOf(last):
		last.CarriedPinRequest = ""
	case d.published == nil && !d.memory.noRoom && last.Zones != nil && last.Zones.Request != nil:
		last.CarriedPinRequest = *last.Zones.Request
	}
}
