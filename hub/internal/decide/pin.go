package decide

import (
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// pin returns the zone that the cluster is pinned to, or empty. The label is the record of that, and taking it
// away asks for a new pin, but only if the report stays: a tool that replaces the whole object takes both,
// and means nothing by it.
func (d *draft) pin() string {
	last := &d.record.Last
	switch label, labelled := d.found(&d.Cluster.Object)[wellknown.LabelPinnedZone]; {
	case labelled:
		return label
	case !d.anotherCluster() && (d.memory.noRoom || pinOf(d.published) != ""):
		return ""
	case d.earlierSelf() != nil:
		return pinOf(d.earlierSelf())
	case d.memory.Namesake != nil, last.Zones != nil, d.Mirror == nil, d.Undialled.State == report.Installing:
		return pinOf(last)
	}
	return d.found(d.Mirror)[wellknown.LabelPinnedZone]
}

// earlierSelf returns the namesake's report if that has proved to be the same cluster, and otherwise nil.
func (d *draft) earlierSelf() *report.Report {
	if namesake := d.memory.Namesake; namesake != nil && namesake.ClusterID == d.record.Last.ClusterID {
		return namesake
	}
	return nil
}

// awaitsID reports whether no pin may be chosen yet, since the cluster may prove to have one.
func (d *draft) awaitsID() bool { return d.memory.Namesake != nil && d.record.Last.ClusterID == "" }

func pinOf(r *report.Report) string {
	if r == nil || r.Zones == nil {
		return ""
	}
	return r.Zones.Pin
}

// pinRequest returns the pin-zone annotation, or nil. When that goes together with the report, as when a cluster
// moves between a ManagedCluster and a ClusterDeployment, the agent may not write it back. So the report carries
// the request, until someone sets it again or edits the pin.
func (d *draft) pinRequest(pin string) (request *string, carried string) {
	if annotation, found := d.Cluster.Annotations[wellknown.AnnotationPinZone]; found {
		return &annotation, ""
	}
	last, reportLost := &d.record.Last, d.published == nil && !d.memory.noRoom
	if earlier := d.earlierSelf(); earlier != nil {
		last, reportLost = earlier, true
	}
	if carried = last.CarriedPinRequest; reportLost && last.Zones != nil && last.Zones.Request != nil {
		carried = *last.Zones.Request
	}
	if carried == "" || pin != pinOf(last) {
		return nil, ""
	}
	return &carried, carried
}
