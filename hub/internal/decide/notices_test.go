package decide

import (
	"slices"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

func reasonsOf(notices []Notice) string {
	var reasons []string
	for _, notice := range notices {
		reasons = append(reasons, notice.Reason)
	}
	return strings.Join(reasons, " ")
}

func TestWhichEventsAnUpdateMakes(t *testing.T) {
	in := func(state readiness.UpdateState, to string) *readiness.Status {
		return &readiness.Status{UpdateState: state, Update: &readiness.Update{To: to}}
	}
	idle := &readiness.Status{UpdateState: readiness.Idle}
	for name, test := range map[string]struct {
		before, after *readiness.Status
		want          string
	}{
		"found under way":     {nil, in(readiness.ControlPlane, "a"), ""},
		"found stalled":       {nil, in(readiness.Stalled, "a"), "UpdateStalled"},
		"stalled from start":  {idle, in(readiness.Stalled, "a"), "UpdateStarted UpdateStalled"},
		"on to the workers":   {in(readiness.ControlPlane, "a"), in(readiness.NodesRolling, "a"), ""},
		"on to a new release": {in(readiness.NodesRolling, "a"), in(readiness.ControlPlane, "b"), "UpdateStarted"},
		"ended from a stall":  {in(readiness.Stalled, "a"), idle, "UpdateEnded"},
		"rejected":            {idle, in(readiness.Rejected, "a"), "UpdateRejected"},
		"withdrawn":           {in(readiness.Rejected, "a"), idle, ""},
	} {
		if got := reasonsOf(readinessNotices(test.before, test.after)); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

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
		if got := outageNotices(test.before, test.after); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestAnEtcdOverrideAndALossOfZoneSurvivalMakeEvents(t *testing.T) {
	all := append(etcdNotices(&etcd.Status{}, &etcd.Status{UnsafeOverride: true}),
		zoneNotices(&zone.Status{SurvivesZoneLoss: new(true)}, &zone.Status{SurvivesZoneLoss: new(false)}, "")...)
	if got := reasonsOf(all); got != "EtcdOverrideChanged ZoneSurvivalChanged" {
		t.Errorf("got %q", got)
	}
}
