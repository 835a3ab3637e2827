package watchdog

import (
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// sweepSlack allows for the time until a sweep sees what a Lease says.
var sweepSlack = defaults.StaleAfter/10 + slack

func TestWhatALiveAgentDoesNotVouchForGoesStale(t *testing.T) {
	for name, test := range map[string]struct {
		unvouched lease.Objects
		// want has indexes into the ClusterDeployments a and b, and then their ManagedClusters.
		want []int
	}{
		"nothing":                 {nil, nil},
		"one ClusterDeployment":   {lease.Objects{"a/a"}, []int{0}},
		"one ManagedCluster":      {lease.Objects{"b"}, []int{3}},
		"every ClusterDeployment": {lease.Objects{"*/*"}, []int{0, 1}},
		"everything":              {lease.AllObjects(), []int{0, 1, 2, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(h *fakeHub) {
				var objects, want []ref
				for _, k := range []kind{clusterDeployment, managedCluster} {
					objects = append(objects, h.add(k, "a", report.Current, nil), h.add(k, "b", report.Current, nil))
				}
				for _, i := range test.want {
					want = append(want, objects[i])
				}
				agent := h.addAgent("", "")
				h.watch(defaults)
				h.expectAfter(11 * time.Minute)
				h.change(func() { agent.Unvouched = test.unvouched })
				h.expectAfter(defaults.StaleAfter - slack)
				h.expectAfter(slack+sweepSlack, want...)
				h.expectAfter(time.Hour, want...)
			})
		})
	}
}

func TestSuccessorsThatNeverFinishShareOneAllowance(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		cd, agent := h.add(clusterDeployment, "a", report.Current, nil), h.addAgent("", "")
		h.watch(defaults)
		for _, holder := range []string{"first", "second", "third", "fourth"} {
			h.change(func() { agent.Holder, agent.Unvouched = holder, lease.AllObjects() })
			h.expectAfter(defaults.StaleAfter/4 - slack)
		}
		h.expectAfter(4*slack+sweepSlack, cd)
	})
}

func TestAnAgentThatFinishesRenewsTheAllowance(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		h.add(clusterDeployment, "a", report.Current, nil)
		agent := h.addAgent("", "")
		h.watch(defaults)
		for range 3 {
			h.change(func() { agent.Unvouched = lease.AllObjects() })
			h.expectAfter(defaults.StaleAfter - slack)
			h.change(func() { agent.Unvouched = nil })
			h.expectAfter(time.Minute)
		}
	})
}

func TestOneAgentThatVouchesIsEnough(t *testing.T) {
	inBubble(t, func(h *fakeHub) {
		h.add(clusterDeployment, "a", report.Current, nil)
		h.addAgent("", "")
		h.addAgent("team!=b", "").Unvouched = lease.AllObjects()
		h.watch(defaults)
		h.expectAfter(time.Hour)
	})
}
