package rehearse

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// misfit is why a node cannot take a pod. It completes "3 nodes ...".
type misfit string

const (
	isDown       misfit = "not ready"
	isTainted    misfit = "cordoned or tainted"
	isUnselected misfit = "outside its node selector or affinity"
	lacksVolume  misfit = "out of its volume's reach"
	isAvoided    misfit = "ruled out by anti-affinity"
	hasPortInUse misfit = "with its host port in use"
)

func shortOf(name corev1.ResourceName) misfit {
	if name == corev1.ResourcePods {
		return "full of pods"
	}
	return misfit("short of " + name)
}

// misfits counts nodes by why they cannot take a pod.
type misfits map[misfit]int

func (m misfits) String() string {
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(m)) {
		parts = append(parts, fmt.Sprintf("%d %s", m[why], why))
	}
	if len(parts) == 0 {
		return "there is no other node"
	}
	return strings.Join(parts, ", ")
}

// volume says on which nodes a PersistentVolume can be used.
type volume struct {
	affinity *nodeaffinity.LazyErrorNodeSelector
	// zones has the values that each zone or region label may have. Older volumes have only these.
	zones map[string][]string
}

// zoneLabels gives today's label for each that can tie a volume to a place.
var zoneLabels = map[string]string{
	corev1.LabelTopologyZone: corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone: corev1.LabelTopologyZone,
	corev1.LabelTopologyRegion: corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
}

func (c *Cluster) addVolume(object *volumeObject) {
	v := &volume{zones: map[string][]string{}}
	if affinity := object.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		v.affinity = nodeaffinity.NewLazyErrorNodeSelector(affinity.Required)
	}
	for key, current := range zoneLabels {
		if value, has := object.Metadata.Labels[key]; has {
			v.zones[current] = strings.Split(value, "__")
		}
	}
	c.volumes[object.Metadata.Name] = v
}

func (v *volume) reaches(n *node) bool {
	for key, values := range v.zones {
		if zone, has := n.Labels[key]; has && !slices.Contains(values, zone) {
			return false
		}
	}
	if v.affinity == nil {
		return true
	}
	matches, _ := v.affinity.Match(&n.Node) // A term that cannot be parsed matches nothing.
	return matches
}

func (p *pod) tolerates(taints ...corev1.Taint) bool {
	keepsOff := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	_, untolerated := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, p.tolerations, keepsOff, true)
	return !untolerated
}

// misfit returns why the pod's replacement could not go to a node as it is now, or is empty if it could.
// On the pod's own node, it takes the room that the pod leaves.
func (c *Cluster) misfit(p *pod, n *node, avoided domains) misfit {
	if selected, _ := p.affinity.Match(&n.Node); !selected { // A term that cannot be parsed matches nothing.
		return isUnselected
	}
	switch {
	case n.down:
		return isDown
	case len(n.Spec.Taints) > 0 && !p.tolerates(n.Spec.Taints...):
		return isTainted
	case slices.ContainsFunc(p.claims, func(claim string) bool {
		v := c.volumes[c.claims[types.NamespacedName{Namespace: p.Namespace, Name: claim}]]
		return v != nil && !v.reaches(n)
	}):
		return lacksVolume
	case avoided.hold(n):
		return isAvoided
	case len(p.hostPorts) > 0 && slices.ContainsFunc(n.pods, func(other *pod) bool { return other != p && !other.Finished() && p.sharesPort(other) }):
		return hasPortInUse
	case n == p.node:
		return ""
	}
	return p.shortage(n.free)
}

// shortage names the first resource, by name, of which the pod asks for more than is free.
func (p *pod) shortage(free amounts) misfit {
	var first corev1.ResourceName
	for name, amount := range p.requests {
		if amount > free[name] && (first == "" || name < first) {
			first = name
		}
	}
	if first == "" {
		return ""
	}
	return shortOf(first)
}

func (p *pod) sharesPort(other *pod) bool {
	everywhere := func(address string) bool { return address == "" || address == "0.0.0.0" }
	for _, a := range p.hostPorts {
		for _, b := range other.hostPorts {
			if a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || everywhere(a.HostIP) || everywhere(b.HostIP)) {
				return true
			}
		}
	}
	return false
}

// clashes reports whether two pods cannot be put on one node, however large.
func (p *pod) clashes(other *pod) bool {
	avoids := func(a, b *pod) bool {
		return slices.ContainsFunc(a.avoids, func(rule *antiAffinity) bool { return slices.Contains(b.avoidedBy, rule) })
	}
	return p.sharesPort(other) || avoids(p, other) || avoids(other, p)
}
