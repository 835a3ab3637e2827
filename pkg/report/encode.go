package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// MaxBytes bounds the annotation.
const MaxBytes = 16 << 10

// Encode returns the annotation's value: the same bytes for the same report. To stay within
// MaxBytes it sheds detail, least useful first. It never sheds what a label depends on, except
// zones, and then it sets Zones.ZonesCut.
func (r Report) Encode() (string, error) {
	r.Schema = Schema
	r.Message = text.Cut(r.Message, 2<<10)
	// Work on copies, and on throwaway values for the families that are absent.
	upgrades, zones := &upgrade.Status{}, &zone.Status{}
	if r.Upgrade != nil {
		*upgrades, r.Upgrade = *r.Upgrade, upgrades
	}
	if r.Zones != nil {
		*zones, r.Zones = *r.Zones, zones
	}
	for _, shed := range []func(){
		func() { cutUpgradeMessage(upgrades, 4<<10) },
		// The history goes first, so that a report that has lost it sheds all else as it did before.
		func() { r.History = nil },
		func() { cutUpgradeMessage(upgrades, 256) },
		func() { upgrades.NextMinor = nil },
		func() { r.Readiness = shedReadiness(r.Readiness, brief) },
		func() { cutZones(zones, 16) },
		func() { r.Readiness = shedReadiness(r.Readiness, terse) },
		func() { upgrades.BlockingOperators = nil },
		func() { r.Readiness = shedReadiness(r.Readiness, bare) },
		func() { cutZones(zones, 2) },
		func() { r.Replace = shedReplace(r.Replace) },
		func() {
			cutZones(zones, 0)
			cutUpgradeMessage(upgrades, 0)
			upgrades.DesiredVersion, upgrades.Channel, r.Message = "", "", text.Cut(r.Message, 256)
		},
	} {
		shed()
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(r); err != nil {
			return "", fmt.Errorf("encoding the report: %w", err)
		}
		if encoded := strings.TrimSuffix(out.String(), "\n"); len(encoded) <= MaxBytes {
			return encoded, nil
		}
	}
	return "", fmt.Errorf("the report does not fit in %d KiB", MaxBytes>>10)
}

func cutUpgradeMessage(status *upgrade.Status, limit int) {
	if len(status.Message) > limit {
		status.Message, status.MessageCut = text.Cut(status.Message, limit), true
	}
}

// cutZones keeps the zones with the most etcd nodes, and after them those that are down.
func cutZones(status *zone.Status, limit int) {
	if len(status.Zones) <= limit {
		return
	}
	zones := slices.Clone(status.Zones)
	weight := func(z zone.Zone) int {
		if z.Down {
			return 2*z.EtcdNodes + 1
		}
		return 2 * z.EtcdNodes
	}
	slices.SortStableFunc(zones, func(a, b zone.Zone) int { return weight(b) - weight(a) })
	zones = zones[:limit]
	slices.SortFunc(zones, func(a, b zone.Zone) int { return strings.Compare(a.Name, b.Name) })
	status.Zones, status.ZonesCut = zones, true
}

// Printable makes a report's text safe for a terminal or a log. That text comes from a spoke, so
// control and formatting characters are spelled out as escapes. Line breaks stay.
func Printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if r == '\n' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return out.String()
}
