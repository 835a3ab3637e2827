package zone

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Cluster is a complete reading of a spoke.
type Cluster struct {
	Nodes    []Node
	Topology configv1.TopologyMode
	Platform configv1.PlatformType
	// Groups says how those nodes are doing. Without it, only their layout is judged.
	Groups []Group
}

// Record is what the hub holds about the pin.
type Record struct {
	// Pin is the pinned-zone label, or empty.
	Pin string
	// Request is the pin-zone annotation, or nil.
	Request *string
	// Last is the previous decision, or nil.
	Last *Status
}

// Decide judges a cluster that has just been read. It may set or release the pin.
func Decide(cluster Cluster, record Record) Status {
	status := survey(cluster)
	status.observe(cluster.Groups, record.Last)
	status.applyRequest(record)
	if status.State != Disabled && !status.PinnedByHand && status.Topology != configv1.ExternalTopologyMode {
		switch {
		case status.survives():
			status.Pin = ""
		case status.Pin == "" && status.wholeInOneZone():
			status.Pin = LabelName(status.etcdZones()[0].Name)
		}
	}
	status.judge()
	return status
}

// Revise follows a person's edits to the pin while the cluster cannot be read. The last known nodes
// may be out of date, so it sets or releases no pin of its own accord. It returns record.Last when
// nothing was edited.
func Revise(record Record) *Status {
	var status Status
	if record.Last != nil {
		status = *record.Last
	}
	unedited := sameRequest(status.Request, record.Request) && (record.Last == nil || status.Pin == record.Pin)
	if unedited {
		return record.Last
	}
	status.applyRequest(record)
	status.judge()
	return &status
}

func sameRequest(recorded, current *string) bool {
	if recorded == nil || current == nil {
		return recorded == current
	}
	return *recorded == text.Name(*current)
}

// survey counts the nodes of each zone.
func survey(cluster Cluster) Status {
	status := Status{
		Topology: configv1.TopologyMode(text.Name(string(cluster.Topology))),
		Platform: configv1.PlatformType(text.Name(string(cluster.Platform))),
	}
	etcdNodesIn := map[string]int{}
	zonedEtcdNodes := 0
	for _, node := range cluster.Nodes {
		members := 0
		// Some hosted platforms give workers a master role, but etcd does not run on them.
		if node.Etcd && cluster.Topology != configv1.ExternalTopologyMode {
			members = 1
		}
		status.EtcdNodes += members
		if node.Zone != "" && !IsFaultDomain(node.Zone, cluster.Platform) {
			etcdNodesIn[text.Name(node.Zone)] += members
			zonedEtcdNodes += members
		}
	}
	survives := true
	for _, name := range slices.Sorted(maps.Keys(etcdNodesIn)) {
		zone := Zone{Name: name, EtcdNodes: etcdNodesIn[name], Role: ControlPlane}
		switch {
		case zone.EtcdNodes == 0:
			zone.Role = Workers
		case status.EtcdNodes-zone.EtcdNodes <= status.EtcdNodes/2:
			zone.Role, survives = Quorum, false
		}
		status.Zones = append(status.Zones, zone)
	}
	if status.EtcdNodes > 0 && zonedEtcdNodes == status.EtcdNodes {
		status.SurvivesZoneLoss = &survives
	}
	return status
}

// IsFaultDomain reports whether a node's zone label is only a rack number, which Azure puts there
// in regions without zones.
func IsFaultDomain(name string, platform configv1.PlatformType) bool {
	return platform == configv1.AzurePlatformType && strings.Trim(name, "0123456789") == ""
}

// applyRequest starts from the recorded pin and obeys the pin-zone annotation.
func (s *Status) applyRequest(record Record) {
	s.State, s.Pin, s.PinnedByHand, s.Request, s.RequestProblem = "", record.Pin, false, nil, ""
	if record.Request == nil {
		return
	}
	request := text.Name(*record.Request)
	s.Request = &request
	switch {
	case request == wellknown.PinZoneNone:
		s.State, s.Pin = Disabled, ""
		return
	case LabelName(request) != request:
		s.RequestProblem = "a zone name is 1 to 63 letters, digits, '-', '_' or '.', and begins and ends with a letter or digit"
	case IsFaultDomain(request, s.Platform):
		s.RequestProblem = "on Azure a bare number is a fault domain, not a zone"
	default:
		s.Pin, s.PinnedByHand = request, true
		return
	}
	s.RequestProblem = fmt.Sprintf("Annotation %s is ignored, since %.64q cannot be a zone: %s.", wellknown.AnnotationPinZone, request, s.RequestProblem)
	// A typo must not undo what the annotation said before it.
	if last := record.Last; last != nil {
		s.PinnedByHand = last.PinnedByHand && s.Pin != ""
		if last.State == Disabled && s.Pin == "" {
			s.State = Disabled
		}
	}
}

// judge names the state, once the pin is settled.
func (s *Status) judge() {
	zones := s.etcdZones()
	switch {
	case s.State == Disabled:
		s.Reasoning = "Pinning is turned off by the " + wellknown.AnnotationPinZone + " annotation."
	case s.Topology == configv1.ExternalTopologyMode:
		s.State, s.Reasoning = Hosted, "The control plane runs outside this cluster, so its zone cannot be seen from here."
	case s.Pin != "" && slices.ContainsFunc(zones, func(z Zone) bool { return LabelName(z.Name) != s.Pin }):
		s.State = Drifted
		s.Reasoning = fmt.Sprintf("An etcd node is outside %s. The pin stays, since volumes may depend on it; to pin anew, remove %s.", s.Pin, s.pinHolder())
	case s.Pin != "":
		s.State = Pinned
		s.Reasoning = fmt.Sprintf("No etcd node is known outside %s. The pin is held by %s.", s.Pin, s.pinHolder())
	case len(zones) > 1:
		s.State, s.Reasoning = MultiZone, fmt.Sprintf("The %d etcd nodes are in %d zones, so there is no one zone to pin.", s.EtcdNodes, len(zones))
	case len(zones) == 0 && s.EtcdNodes > 0:
		s.State, s.Reasoning = Unzoned, "No etcd node names a zone."
	default:
		s.State = Pending
		s.Reasoning = fmt.Sprintf("A pin needs a fresh reading with every etcd node in one zone, and at least %d of them; %d are known.", s.expectedEtcdNodes(), s.EtcdNodes)
	}
}

func (s *Status) pinHolder() string {
	if s.PinnedByHand {
		return "the " + wellknown.AnnotationPinZone + " annotation"
	}
	return "the " + wellknown.LabelPinnedZone + " label"
}

func (s *Status) etcdZones() []Zone {
	return slices.DeleteFunc(slices.Clone(s.Zones), func(z Zone) bool { return z.EtcdNodes == 0 })
}

func (s *Status) survives() bool { return s.SurvivesZoneLoss != nil && *s.SurvivesZoneLoss }

func (s *Status) wholeInOneZone() bool {
	zones := s.etcdZones()
	return len(zones) == 1 && zones[0].EtcdNodes == s.EtcdNodes && s.EtcdNodes >= s.expectedEtcdNodes()
}

func (s *Status) expectedEtcdNodes() int {
	switch s.Topology {
	case configv1.SingleReplicaTopologyMode:
		return 1
	case configv1.DualReplicaTopologyMode:
		return 2
	default:
		return 3
	}
}
