package census

import (
	"cmp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

var byDownZone = prometheus.NewDesc("spokewatch_clusters_by_down_zone",
	"Clusters that see a zone down now, by its physical id, or its name where it has none.", []string{"zone"}, nil)

// SetDownZones records which zones a cluster sees down. A label names only the first, and not its id.
func (c *Census) SetDownZones(name types.NamespacedName, r *report.Report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.downZones, name)
	if zones := downZones(r); len(zones) > 0 {
		c.downZones[name] = zones
	}
}

func (c *Census) countDownZones() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := map[string]int{}
	for _, zones := range c.downZones {
		for _, name := range zones {
			counts[name]++
		}
	}
	return counts
}

// downZones is empty for a cluster that is not being read. Its last word may be months old, as when
// its nodes stopped on the way into hibernation, and would keep an alert firing.
func downZones(r *report.Report) (zones []string) {
	if r.Zones == nil || r.State != report.Current && r.State != report.Partial {
		return nil
	}
	for _, z := range r.Zones.DownZones() {
		zones = append(zones, zone.LabelName(cmp.Or(z.ID, z.Name)))
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}
