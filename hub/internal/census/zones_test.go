package census

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

func TestDownZonesCountOnlyClustersThatAreBeingRead(t *testing.T) {
	census := New(false)
	set := func(name string, state report.State, zones ...zone.Zone) {
		census.SetDownZones(types.NamespacedName{Name: name}, &report.Report{State: state, Zones: &zone.Status{Zones: zones}})
	}
	down := zone.Zone{Name: "a", ID: "az1", Down: true}
	set("one", report.Current, down, zone.Zone{Name: "b", ID: "az2"})
	set("crossed", report.Partial, zone.Zone{Name: "b", ID: "az1", Down: true}, zone.Zone{Name: "rack 1", Down: true})
	for _, name := range []string{"asleep", "recovered", "deleted"} {
		set(name, report.Current, down)
	}
	set("asleep", report.Hibernating, down)
	set("recovered", report.Current)
	census.Remove(types.NamespacedName{Name: "deleted"})
	if diff := cmp.Diff(map[string]int{"az1": 2, "rack-1": 1}, census.countDownZones()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	for i := range 100 {
		set(fmt.Sprint(i), report.Current, zone.Zone{Name: fmt.Sprint("a", i), Down: true})
	}
	if series := commonest(census.countDownZones()); len(series) != maxNamedSeries+1 || series["az1"] != 2 {
		t.Errorf("a hundred zones give %v", series)
	}
}
