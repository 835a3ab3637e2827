package publish

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// changeOf reads "key=value key=value", without the prefix.
func changeOf(text string) cluster.Change {
	change := cluster.Change{Labels: map[string]*string{}}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		change.Labels[wellknown.Prefix+key] = &value
	}
	return change
}

func TestAChangesLaneFollowsItsRisk(t *testing.T) {
	for _, test := range []struct {
		labels, change  string
		lane, atStartUp pace.Lane
	}{
		{"state=current upgradeable=true", "upgradeable=false", pace.Blocking, pace.Blocking},
		{"state=current patch-ready=true", "patch-ready=no-target", pace.Blocking, pace.Blocking},
		{"state=current etcd-safe-to-scale=true", "state=unreachable", pace.Closing, pace.Closing},
		{"state=partial upgradeable=true", "upgradeable=false", pace.Normal, pace.Bulk},
		{"state=current upgradeable=false", "upgradeable=true", pace.Normal, pace.Bulk},
		{"state=current updating=true", "updating=false", pace.Normal, pace.Bulk},
		{"state=current upgradeable=true", "", pace.Detail, pace.Bulk},
	} {
		object := &cluster.Object{Labels: map[string]string{}}
		for key, value := range changeOf(test.labels).Labels {
			object.Labels[key] = *value
		}
		if lane, atStartUp := LaneOf(object, changeOf(test.change), false), LaneOf(object, changeOf(test.change), true); lane != test.lane || atStartUp != test.atStartUp {
			t.Errorf("%+v: got %d and %d", test, lane, atStartUp)
		}
	}
}

func TestABlockPassesEveryOtherWriteAndNoLaneStarves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHub(t, defaults)
		var landing sync.WaitGroup
		for i := range 600 {
			landing.Go(func() { h.object(fmt.Sprint(i)).land(pace.Closing, newVersion) })
		}
		synctest.Wait()
		for _, lane := range []pace.Lane{pace.Urgent, pace.Normal, pace.Detail, pace.Bulk} {
			landing.Go(func() {
				if wait := h.object(fmt.Sprint("lane", lane)).land(lane, newVersion); wait > 3*time.Second {
					t.Errorf("lane %d waited %s", lane, wait)
				}
			})
		}
		if wait := h.object("blocked").land(pace.Blocking, newVersion); wait > 51*time.Millisecond {
			t.Errorf("a block waited %s, which is more than one turn", wait)
		}
		landing.Wait()
	})
}

func TestClosingAGateSkipsTheObjectsPaceAndAnotherPatchsBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newFakeHub(t, defaults)
		o := h.object("c")
		for range objectBurst {
			o.land(pace.Normal, newVersion)
		}
		if closing, reopening := o.land(pace.Blocking, newVersion), o.land(pace.Normal, newVersion); closing > 0 || reopening < 14*time.Second {
			t.Errorf("closing took %s, and reopening %s", closing, reopening)
		}
		h.code = http.StatusForbidden
		for range 10 {
			_, wait := o.try(pace.Normal, newVersion)
			time.Sleep(wait)
		}
		o.try(pace.Normal, newVersion)
		if h.code = http.StatusOK; o.land(pace.Blocking, newVersion) > 0 {
			t.Error("closing waited for the back-off")
		}
	})
}

func TestAfterLostRacesAGateClosesWithoutAVersionAndOpensOnlyWithOne(t *testing.T) {
	to := &Destination{lostRaces: maxLostRaces}
	object := &cluster.Object{ResourceVersion: "7", Labels: map[string]string{wellknown.LabelState: "current"}}
	if patch, _ := guard(to, Job{Object: object, Change: changeOf("upgradeable=true"), Lane: pace.Normal}); patch.ResourceVersion == "" {
		t.Error("an opening patch has no version")
	}
	closing := changeOf("upgradeable=false")
	closing.Annotations = map[string]*string{wellknown.HiveMinorUpgradeUnavailable: new("text")}
	if patch, whole := guard(to, Job{Object: object, Change: closing, Lane: pace.Blocking}); patch.ResourceVersion != "" || whole || len(patch.Annotations) > 0 {
		t.Errorf("the closing patch is %s", patch.encode())
	}
}
