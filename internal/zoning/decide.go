package zoning

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// draft is a decision that is being made.
type draft struct{ zone.Status }

// Cluster is a complete reading of a spoke.
type Cluster struct {
	Nodes    []Node
	Topology configv1.TopologyMode
	Platform configv1.PlatformType
	// Groups says how those nodes are doing. Without it, only their layout is judged.
	Groups []Group
	// Old is true if the nodes may have changed since. No pin is set or released then.
	Old bool
}

// Record is what the hub holds about the pin.
type Record struct {
	// Pin is the pinned-zone label, or empty.
	Pin string
	// Request is the pin-zone annotation, or nil.
	Request *string
	// Last is the previous decision, or nil.
	Last *zone.Status
}

// Decide judges a cluster. It may set or release the pin.
func Decide(cluster Cluster, record Record) zone.Status {
	status := draft{survey(cluster)}
	status.observe(cluster.Groups, record.Last)
	status.applyRequest(record)
	if !cluster.Old && status.State != zone.Disabled && !status.PinnedByHand && status.Topology != configv1.ExternalTopologyMode {
		switch {
		case status.survives():
			status.Pin = ""
		case status.Pin == "" && status.wholeInOneZone():
			status.Pin = zone.LabelName(status.etcdZones()[0].Name)
		}
	}
	status.judge()
	return status.Status
}

// Revise follows a person's edits to the pin while the cluster cannot be read. The last known nodes
// may be out of date, so it sets or releases no pin of its own accord. It returns record.Last when
// nothing was edited.
func Revise(record Record) *zone.Status {
	var status draft
	if record.Last != nil {
		status.Status = *record.Last
	}
	unedited := sameRequest(status.Request, record.Request) && (record.Last == nil || status.Pin == record.Pin)
	if unedited {
		return record.Last
	}
	status.applyRequest(record)
	status.judge()
	return &status.Status
}

func sameRequest(recorded, current *string) bool {
	if recorded == nil || current == nil {
		return recorded == current
	}
	return *recorded == text.Name(*current)
}

// survey counts the nodes of each zone.
func survey(cluster Cluster) zone.Status {
	status := zone.Status{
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
		entry := zone.Zone{Name: name, EtcdNodes: etcdNodesIn[name], Role: zone.ControlPlane}
		switch {
		case entry.EtcdNodes == 0:
			entry.Role = zone.Workers
		case status.EtcdNodes-entry.EtcdNodes <= status.EtcdNodes/2:
			entry.Role, survives = zone.Quorum, false
		}
		status.Zones = append(status.Zones, entry)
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
func (s *draft) applyRequest(record Record) {
	s.State, s.Pin, s.PinnedByHand, s.Request, s.RequestProblem = "", record.Pin, false, nil, ""
	if record.Request == nil {
		return
	}
	request := text.Name(*record.Request)
	s.Request = &request
	request = s.spelling(strings.TrimSpace(request), record.Pin)
	switch {
	case strings.EqualFold(request, wellknown.PinZoneNone):
		s.State, s.Pin = zone.Disabled, ""
		return
	case zone.LabelName(request) != request:
		s.RequestProblem = "a zone name is 1 to 63 letters, digits, '-', '_' or '.', and begins and ends with a letter or digit"
	case slices.Contains(switchWords, strings.ToLower(request)):
		s.RequestProblem = "to have no pin, set it to " + wellknown.PinZoneNone + ", and to let the agent choose, remove it"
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
		if last.State == zone.Disabled && s.Pin == "" {
			s.State = zone.Disabled
		}
	}
}

// switchWords are what people write to turn something on or off. None is the name of a zone.
var switchWords = []string{"true", "false", "yes", "no", "on", "off", "enabled", "disabled", "auto", "null"}

// spelling returns a zone's name in the letter case that the cluster's nodes give it, or else its pin.
func (s *draft) spelling(name, pin string) string {
	var known []string
	for _, z := range s.Zones {
		known = append(known, zone.LabelName(z.Name))
	}
	if slices.Contains(known, name) {
		return name
	}
	for _, candidate := range append(known, pin) {
		if strings.EqualFold(candidate, name) {
			return candidate
		}
	}
	return name
}

// judge names the state, once the pin is settled.
func (s *draft) judge() {
	zones := s.etcdZones()
	switch {
	case s.State == zone.Disabled:
		s.Reasoning = "Pinning is turned off by the " + wellknown.AnnotationPinZone + " annotation."
	case s.Topology == configv1.ExternalTopologyMode:
		s.State, s.Reasoning = zone.Hosted, "The control plane runs outside this cluster, so its zone cannot be seen from here."
	case s.Pin != "" && slices.ContainsFunc(zones, func(z zone.Zone) bool { return zone.LabelName(z.Name) != s.Pin }):
		s.State = zone.Drifted
		s.Reasoning = fmt.Sprintf("An etcd node is outside %s. The pin stays, since volumes may depend on it; to pin anew, remove %s.", s.Pin, s.pinHolder())
	case s.Pin != "":
		s.State = zone.Pinned
		s.Reasoning = fmt.Sprintf("No etcd node is known outside %s. The pin is held by %s.", s.Pin, s.pinHolder())
	case len(zones) > 1:
		s.State, s.Reasoning = zone.MultiZone, fmt.Sprintf("The %d etcd nodes are in %d zones, so there is no one zone to pin.", s.EtcdNodes, len(zones))
	case len(zones) == 0 && s.EtcdNodes > 0:
		s.State, s.Reasoning = zone.Unzoned, "No etcd node names a zone."
	default:
		s.State = zone.Pending
		s.Reasoning = fmt.Sprintf("A pin needs a fresh reading with every etcd node in one zone, and at least %d of them; %d are known.", s.expectedEtcdNodes(), s.EtcdNodes)
	}
}

func (s *draft) pinHolder() string {
	if s.PinnedByHand {
		return "the " + wellknown.AnnotationPinZone + " annotation"
	}
	return "the " + wellknown.LabelPinnedZone + " label"
}

func (s *draft) etcdZones() []zone.Zone {
	return slices.DeleteFunc(slices.Clone(s.Zones), func(z zone.Zone) bool { return z.EtcdNodes == 0 })
}

func (s *draft) survives() bool { return s.SurvivesZoneLoss != nil && *s.SurvivesZoneLoss }

func (s *draft) wholeInOneZone() bool {
	zones := s.etcdZones()
	return len(zones) == 1 && zones[0].EtcdNodes == s.EtcdNodes && s.EtcdNodes >= s.expectedEtcdNodes()
}

func (s *draft) expectedEtcdNodes() int {
	switch s.Topology {
	case configv1.SingleReplicaTopologyMode:
		return 1
	case configv1.DualReplicaTopologyMode:
		return 2
	default:
		return 3
	}
}
