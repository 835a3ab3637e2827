package rehearse

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// antiAffinity is one required rule. The pods of a workload share it, so it is worked out once for them all.
type antiAffinity struct {
	topologyKey string
	// owners have the rule, and it keeps them and the selected apart.
	owners, selected []*pod
}

// linkAntiAffinity gives each pod the rules that it has and those that select it.
func (c *Cluster) linkAntiAffinity() {
	type label struct{ key, value string }
	labelled := map[label][]*pod{}
	for _, p := range c.pods {
		for key, value := range p.Labels {
			labelled[label{key, value}] = append(labelled[label{key, value}], p)
		}
	}
	rules := map[string]*antiAffinity{}
	for _, p := range c.pods {
		for _, term := range p.antiTerms {
			selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
			if err != nil || term.LabelSelector == nil {
				continue
			}
			namespaces := namespacesOf(term, p)
			key := fmt.Sprint(term.TopologyKey, namespaces, selector)
			rule := rules[key]
			if rule == nil {
				rule = &antiAffinity{topologyKey: term.TopologyKey}
				rules[key] = rule
				candidates := c.pods
				for key, value := range term.LabelSelector.MatchLabels {
					if fewer := labelled[label{key, value}]; len(fewer) < len(candidates) {
						candidates = fewer
					}
				}
				for _, other := range candidates {
					if (namespaces == nil || slices.Contains(namespaces, other.Namespace)) && selector.Matches(labels.Set(other.Labels)) {
						rule.selected, other.avoidedBy = append(rule.selected, other), append(other.avoidedBy, rule)
					}
				}
			}
			rule.owners, p.avoids = append(rule.owners, p), append(p.avoids, rule)
		}
	}
}

// namespacesOf returns nil for all. Namespaces are not read, so a selector of them is taken to match every one.
func namespacesOf(term corev1.PodAffinityTerm, p *pod) []string {
	switch {
	case term.NamespaceSelector != nil:
		return nil
	case len(term.Namespaces) > 0:
		return term.Namespaces
	}
	return []string{p.Namespace}
}

// domains has the values of each topology key that a pod must keep out of.
type domains map[string]map[string]bool

func (d domains) hold(n *node) bool {
	for key, values := range d {
		if value, has := n.Labels[key]; has && values[value] {
			return true
		}
	}
	return false
}

// avoided returns the hosts, zones and other domains from which anti-affinity keeps the pod's replacement.
func (p *pod) avoided() domains {
	avoided := domains{}
	add := func(key string, others []*pod) {
		if avoided[key] == nil {
			avoided[key] = map[string]bool{}
		}
		for _, other := range others {
			if value, has := other.node.Labels[key]; has && other != p {
				avoided[key][value] = true
			}
		}
	}
	for _, rule := range p.avoids {
		add(rule.topologyKey, rule.selected)
	}
	for _, rule := range p.avoidedBy {
		add(rule.topologyKey, rule.owners)
	}
	return avoided
}
