// Package zone has the "zones" object of a report: a cluster's pin, and what the loss of each zone would cost it.
package zone

import (
	"cmp"
	"slices"
	"strconv"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// State is the value of the zone-state label.
type State string

// The states of a cluster's pin.
const (
	Pinned    State = "pinned"     // There is a pin, and no etcd node is outside it.
	Drifted   State = "drifted"    // There is a pin, and an etcd node is in another zone.
	MultiZone State = "multi-zone" // The etcd nodes are in two or more zones.
	Pending   State = "pending"    // Too little is known to pin.
	Unzoned   State = "unzoned"    // No etcd node names a zone.
	Hosted    State = "hosted"     // The control plane runs outside the cluster.
	Disabled  State = "disabled"   // A person turned pinning off.
)

// Role says what losing a zone would cost. It is the value of that zone's label.
type Role string

// The roles of a zone, from the most costly to lose.
const (
	Quorum       Role = "quorum"        // The majority of etcd nodes would be lost.
	ControlPlane Role = "control-plane" // An etcd node would be lost, but not the majority.
	Workers      Role = "workers"       // Only workers would be lost.
)

var roleWeight = map[Role]int{Workers: 1, ControlPlane: 2, Quorum: 3}

// Share is how many of a cluster's workers a zone holds. It is empty for none.
type Share string

// The shares.
const (
	AllWorkers  Share = "all"
	MostWorkers Share = "most"
	SomeWorkers Share = "some"
)

// Zone is a zone that has nodes. It has no count of workers, which would change with every autoscaling step.
type Zone struct {
	Name      string `json:"name"`
	Role      Role   `json:"role"`
	EtcdNodes int    `json:"etcdNodes,omitempty"`
	// ID names the physical zone, if any of the nodes does.
	ID string `json:"id,omitempty"`
	// Down is true while none of its nodes is Ready, leaving out those that are cordoned.
	Down    bool  `json:"down,omitempty"`
	Workers Share `json:"workers,omitempty"`
}

// Status is the decision about a cluster's zones, and the "zones" object of its report.
type Status struct {
	State State  `json:"state"`
	Pin   string `json:"pin,omitempty"`
	// PinnedByHand is true while an annotation holds the pin in place.
	PinnedByHand bool `json:"pinnedByHand,omitempty"`
	// Request is the pin-zone annotation that this decision took into account.
	Request *string `json:"request,omitempty"`
	// RequestProblem says why Request was ignored.
	RequestProblem string `json:"requestProblem,omitempty"`
	// SurvivesZoneLoss is nil unless every etcd node has a zone.
	SurvivesZoneLoss *bool `json:"survivesZoneLoss,omitempty"`
	EtcdNodes        int   `json:"etcdNodes"`
	// Down is the first by name of the zones that are down, as the label spells it.
	Down string `json:"down,omitempty"`
	// WorkersDown is true while no worker is Ready, leaving out those that are cordoned.
	WorkersDown bool `json:"workersDown,omitempty"`
	// Zones is sorted by name.
	Zones []Zone `json:"zones,omitempty"`
	// ZonesCut is true when a report had no room for every zone; the labels still name them all.
	ZonesCut  bool                  `json:"zonesCut,omitempty"`
	Topology  configv1.TopologyMode `json:"topology,omitempty"`
	Platform  configv1.PlatformType `json:"platform,omitempty"`
	Reasoning string                `json:"reasoning"`
}

// Labels returns the zone labels, all valid.
func (s Status) Labels() map[string]string {
	labels := map[string]string{}
	text.SetLabel(labels, wellknown.LabelZoneState, string(s.State))
	text.SetLabel(labels, wellknown.LabelPinnedZone, s.Pin)
	if s.SurvivesZoneLoss != nil {
		labels[wellknown.LabelSurvivesZoneLoss] = strconv.FormatBool(*s.SurvivesZoneLoss)
	}
	text.SetLabel(labels, wellknown.LabelZoneDown, s.Down)
	setRole := func(key string, role Role) {
		// Two odd names can share a key, which then warns of the greater loss.
		if roleWeight[role] > roleWeight[Role(labels[key])] {
			labels[key] = string(role)
		}
	}
	for _, zone := range s.Zones {
		setRole(wellknown.ZoneLabelPrefix+LabelName(zone.Name), zone.Role)
		if zone.ID != "" {
			setRole(wellknown.ZoneIDLabelPrefix+LabelName(zone.ID), zone.Role)
		}
	}
	return labels
}

// DownZones returns the zones that are down.
func (s Status) DownZones() []Zone {
	return slices.DeleteFunc(slices.Clone(s.Zones), func(z Zone) bool { return !z.Down })
}

// LabelName is how a zone's name or id appears in a label's key or value.
func LabelName(zone string) string {
	return cmp.Or(text.LabelValue(zone), "unnamed")
}
