package publish

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

var (
	defaults   = Options{QPS: 20, Interval: 15 * time.Second}
	newVersion = cluster.Change{Labels: map[string]*string{wellknown.LabelVersion: new("4.19.0")}}
	newPin     = cluster.Change{Labels: map[string]*string{wellknown.LabelPinnedZone: new("a")}}
)

func TestOneObjectGetsABurstAndThenItsPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newFakeHub(t, defaults).object("c")
		var waits []time.Duration
		for range 7 {
			waits = append(waits, o.land(pace.Normal, newVersion).Round(time.Second))
		}
		if want := []time.Duration{0, 0, 0, 0, 0, 15 * time.Second, 15 * time.Second}; !slices.Equal(waits, want) {
			t.Errorf("waited %v, want %v", waits, want)
		}
		if wait := o.land(pace.Urgent, newVersion); wait > 0 {
			t.Errorf("a resync's outcome waited %s", wait)
		}
	})
}

func TestTheFleetsLimitHoldsAndAResyncGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, start := newFakeHub(t, defaults), time.Now()
		var landing sync.WaitGroup
		for i := range 220 {
			landing.Go(func() { h.object(fmt.Sprint(i)).land(pace.Bulk, newVersion) })
		}
		if burst := len(h.sent()); burst != 20 {
			t.Errorf("%d patches at once, want 20", burst)
		}
		if wait := h.object("resynced").land(pace.Urgent, newVersion); wait > 51*time.Millisecond {
			t.Errorf("a resync's outcome waited %s", wait)
		}
		if landing.Wait(); time.Since(start).Round(time.Second) != 10*time.Second {
			t.Errorf("they took %s, want 10s", time.Since(start))
		}
	})
}

func TestFailuresBackOffAndARefusalIsAnnouncedOnce(t *testing.T) {
	for name, test := range map[string]struct {
		code          int
		undo          bool
		announcements int
		longest       time.Duration
	}{
		"forbidden":    {http.StatusForbidden, false, 1, 5 * time.Minute},
		"undone":       {http.StatusOK, true, 1, 5 * time.Minute},
		"busy":         {http.StatusTooManyRequests, false, 0, 30 * time.Second},
		"server error": {http.StatusInternalServerError, false, 0, 30 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHub(t, defaults)
			h.code, h.undo = test.code, test.undo
			o, announcements, longest := h.object("c"), 0, time.Duration(0)
			for range 20 {
				result, wait := o.try(pace.Normal, newVersion)
				if result.Refusal != nil {
					announcements++
				}
				o.try(pace.Normal, newVersion)
				longest = max(longest, wait)
				time.Sleep(wait)
			}
			if announcements != test.announcements || len(h.sent()) != 20 || longest > test.longest || longest < test.longest/2 {
				t.Errorf("%s: %d announcements, %d patches, and waits of up to %s", name, announcements, len(h.sent()), longest)
			}
		})
	}
}

func TestAfterLostRacesAPatchThatClosesNoGateKeepsItsVersion(t *testing.T) {
	for _, patch := range []cluster.Change{newVersion, newPin} {
		synctest.Test(t, func(t *testing.T) {
			h := newFakeHub(t, defaults)
			h.code = http.StatusConflict
			o := h.object("c")
			for range 4 {
				o.try(pace.Normal, patch)
			}
			for i, sent := range h.sent() {
				if sent.UID != "c" || sent.ResourceVersion == "" {
					t.Errorf("patch %d of %v has UID %q and version %q", i, patch.Labels, sent.UID, sent.ResourceVersion)
				}
			}
		})
	}
}

func TestNoChangeAndADryRunSendNothing(t *testing.T) {
	for dryRun, patch := range map[bool]cluster.Change{false: {}, true: newVersion} {
		synctest.Test(t, func(t *testing.T) {
			options := defaults
			options.DryRun = dryRun
			h := newFakeHub(t, options)
			if result, _ := h.object("c").try(pace.Normal, patch); result.Outcome != InStep || len(h.sent()) > 0 {
				t.Errorf("outcome %d, and %d patches", result.Outcome, len(h.sent()))
			}
		})
	}
}
