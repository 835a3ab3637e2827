package status

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/outage"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

func describeZones(out *terminal.Printer, c inventory.Cluster, s *zone.Status) {
	out.Field("Zone state", string(s.State))
	out.Field("Pinned zone", s.Pin)
	out.Field("Why", s.Reasoning)
	out.Field("Ignored", s.RequestProblem)
	if s.SurvivesZoneLoss != nil {
		answer := strconv.FormatBool(*s.SurvivesZoneLoss)
		if fatal := outage.FatalZones(c); *s.SurvivesZoneLoss && len(fatal) > 0 {
			answer = "not now: members are down, so there is no quorum without " + strings.Join(fatal, " or ")
		}
		out.Field("Survives zone loss", answer)
	}
	for _, z := range s.Zones {
		line := fmt.Sprintf("%s: %s (%s)", z.Name, z.Role, terminal.Count(z.EtcdNodes, "etcd node"))
		if z.Workers != "" {
			line += ", " + string(z.Workers) + " of the workers"
		}
		if z.ID != "" {
			line += ", id " + z.ID
		}
		if z.Down {
			line += ", DOWN"
		}
		out.Field("Zone", line)
	}
	if s.ZonesCut {
		out.Field("More zones", "see the labels")
	}
	if s.WorkersDown {
		out.Field("Workers", "none is Ready")
	}
}

// outageSteps are for a cluster that has lost a zone, or all of its workers.
func outageSteps(c inventory.Cluster) (steps []string) {
	if c.Report == nil || c.Report.Zones == nil {
		return nil
	}
	for _, z := range c.Report.Zones.DownZones() {
		steps = append(steps, fmt.Sprintf("No node in %s is Ready. `spokewatch zone %s -A` shows whether other clusters see the same.", z.Name, zone.LabelName(cmp.Or(z.ID, z.Name))))
	}
	if c.Report.Zones.WorkersDown {
		steps = append(steps, "No worker is Ready, so workloads cannot run; `oc get nodes` on the cluster shows them.")
	}
	return steps
}
