package status

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func describeEtcd(out *terminal.Printer, c inventory.Cluster, s *etcd.Status) {
	out.Field("Topology", string(s.Topology))
	out.Field("Strategy", string(s.Strategy))
	if s.EffectiveStrategy != s.Strategy {
		out.Field("Operator runs", string(s.EffectiveStrategy))
	}
	out.Field("Safe to scale", gate(c, wellknown.LabelEtcdSafeToScale))
	out.Field("Why", s.Reasoning)
	if m := s.Members; m != nil {
		margin := fmt.Sprintf("so %d more may fail", m.ToleratedFailures)
		if m.Healthy < m.Quorum {
			margin = "so they are no majority"
		}
		out.Field("Members", fmt.Sprintf("%d of %d healthy; quorum is %d, %s", m.Healthy, m.Total, m.Quorum, margin))
	}
	if r := c.Report.Replace; r != nil {
		for _, node := range r.Nodes {
			out.Field("Node", describeNode(node))
		}
		out.Field("Ready to replace", c.Gate(wellknown.LabelReplaceReady))
		out.Field("Why", r.Reasoning)
	}
}

func describeNode(node replace.Node) string {
	name, health := node.Name, "Ready"
	if node.Zone != "" {
		name += " in " + node.Zone
	}
	switch {
	case node.Missing:
		health = "no such Node"
	case !node.Ready:
		health = "not Ready"
	}
	if node.MemberUnhealthy {
		health += ", member unhealthy"
	}
	return name + ": " + health
}

// etcdStep says what stands in the way of a change to the control plane. It is empty if nothing does.
func etcdStep(c inventory.Cluster) string {
	if r := c.Report; r != nil && r.Etcd != nil && r.Replace != nil {
		dead := r.Replace.Dead()
		if len(dead) > 0 {
			verdict, why := quorum.ReplaceNode(r.Replace, dead[0], *r.Etcd)
			if verdict != readiness.Ready {
				return fmt.Sprintf("Bring back %s, and take out no node before then. %s", strings.Join(dead, ", "), why)
			}
			return fmt.Sprintf("%s Bring it back or replace it, and take out no other node.%s", why, confirmation(c, dead[0]))
		}
		if r.Replace.FencingDegraded {
			return "Repair the fencing before you take out a node; condition PacemakerHealthCheckDegraded in `oc get etcd cluster -o yaml` on the cluster says what is wrong."
		}
	}
	switch etcd.Safety(c.Labels[wellknown.LabelEtcdSafeToScale]) {
	case etcd.NotSafe:
		return "Restore etcd's members before you add or take out a healthy control-plane node. A dead one can be replaced while the others have quorum."
	case etcd.SafetyUnknown:
		return "Wait for the etcd operator to settle before you change the control plane; `oc get etcd cluster -o yaml` on the cluster shows its progress."
	default:
		return ""
	}
}

// confirmation is empty for a cluster that was read without a hub, or a name that is not safe to paste into a shell.
func confirmation(c inventory.Cluster, node string) string {
	if c.Namespace == "" || len(validation.IsDNS1123Subdomain(node)) > 0 {
		return ""
	}
	return fmt.Sprintf(" Just before replacing it, run `spokewatch check %s -n %s --for replace --node %s`.", c.Name, c.Namespace, node)
}
