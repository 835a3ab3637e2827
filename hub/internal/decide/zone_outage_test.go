package decide

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spokewatch/spokewatch/pkg/zone"
)

func TestOutageEventsNameOnlyWhatIsNew(t *testing.T) {
	a, b := zone.Zone{Name: "a", Down: true}, zone.Zone{Name: "b", ID: "az2", Down: true}
	first, both := &zone.Status{Down: "a", Zones: []zone.Zone{a}}, &zone.Status{Down: "a", Zones: []zone.Zone{a, b}}
	for name, test := range map[string]struct {
		before, after *zone.Status
		want          []Notice
	}{
		"a second zone":    {first, both, []Notice{{true, "ZoneDown", "No node is Ready in b (az2), leaving out cordoned nodes."}}},
		"no change":        {both, both, nil},
		"a report was cut": {&zone.Status{Down: "a", ZonesCut: true}, both, nil},
		"the end":          {first, &zone.Status{}, []Notice{{false, "ZoneDownEnded", "No longer down: a. A node there is Ready, or the dead ones are cordoned or gone."}}},
	} {
		if diff := cmp.Diff(test.want, outageNotices(test.before, test.after)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
