package decide

import (
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/pkg/zone"
)

// outageNotices gives one Event for all the zones that went down in one write, and one for those that came back.
func outageNotices(before, after *zone.Status) (all []Notice) {
	if before.ZonesCut && before.Down == after.Down {
		// The last report had no room for every zone that is down, so one that it lacks may be no news.
		return nil
	}
	if zones := downOnlyIn(after, before); zones != "" {
		all = append(all, Notice{true, "ZoneDown", "No node is Ready in " + zones + ", leaving out cordoned nodes."})
	}
	if zones := downOnlyIn(before, after); zones != "" {
		all = append(all, Notice{false, "ZoneDownEnded", "No longer down: " + zones + ". A node there is Ready, or the dead ones are cordoned or gone."})
	}
	return all
}

func downOnlyIn(status, other *zone.Status) string {
	var names []string
	known := other.DownZones()
	for _, z := range status.DownZones() {
		switch {
		case slices.ContainsFunc(known, func(k zone.Zone) bool { return k.Name == z.Name }):
		case z.ID == "":
			names = append(names, z.Name)
		default:
			names = append(names, z.Name+" ("+z.ID+")")
		}
	}
	return strings.Join(names, ", ")
}
