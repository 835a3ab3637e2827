package outage

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestAssessKeepsNotKnowingApartFromNotBeingHit(t *testing.T) {
	asleep := func(name string, labels map[string]string) inventory.Cluster {
		return inventory.Cluster{Ref: inventory.Ref{Name: name}, State: report.Hibernating, Labels: labels}
	}
	got := Assess("rack 1", []inventory.Cluster{
		asleep("moved", map[string]string{wellknown.LabelPinnedZone: "rack-1", wellknown.ZoneLabelPrefix + "rack-2": "quorum"}),
		asleep("inside", map[string]string{wellknown.ZoneLabelPrefix + "rack-1": "workers"}),
		asleep("unzoned", map[string]string{wellknown.LabelZoneState: "unzoned"}),
		asleep("never-read", nil),
		asleep("pinned-by-hand", map[string]string{wellknown.LabelZoneState: "pinned", wellknown.LabelPinnedZone: "rack-2"}),
	})
	want := Assessment{
		Zone: "rack 1",
		Hit: []Victim{
			{Ref: inventory.Ref{Name: "inside"}, Impact: LosesWorkers, State: report.Hibernating},
			{Ref: inventory.Ref{Name: "moved"}, Impact: PinnedOnly, PinnedHere: true, State: report.Hibernating, OtherZones: []string{"rack-2"}},
		},
		Unaffected: 1,
		Unknown:    []inventory.Ref{{Name: "never-read"}, {Name: "pinned-by-hand"}},
		KnownZones: []string{"rack-1", "rack-2"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
