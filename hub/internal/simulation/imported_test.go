package simulation

import (
	"maps"
	"slices"
	"testing"
	"time"

	agent "github.com/spokewatch/spokewatch/hub"
)

// imported starts from a cluster that has only a ManagedCluster.
func imported(t *testing.T, change func(*object), steps func(*cluster)) {
	t.Helper()
	simulate(t, 1, func(w *world) {
		c := w.add("c", true)
		w.leaveModel()
		c.deleteDeployment()
		c.editManaged(func(o *object) { o.Labels["vendor"] = "OpenShift"; change(o) })
		steps(c)
	})
}

func (c *cluster) editManaged(change func(*object)) { c.do(func() { c.store(c.managed, change) }) }

func (c *cluster) gainDeployment() { c.do(func() { c.store(c.key, c.manifest) }) }

func followingManaged(flags *agent.Options) { readerSecret(flags); flags.ManagedClusters = true }

func TestAClusterKeepsItsFactsAndPinAsItGainsAndLosesAClusterDeployment(t *testing.T) {
	for _, restart := range []bool{false, true} {
		imported(t, func(*object) {}, func(c *cluster) {
			leader := c.start(followingManaged)
			time.Sleep(moment)
			c.change(func(t *truth) { t.zone = zoneB })
			if time.Sleep(moment); restart {
				leader.stop()
			}
			if c.gainDeployment(); restart {
				c.start(followingManaged)
			}
			c.after(time.Minute, facts+" state=current zone-state=drifted")
			if annotations := c.get(c.managed).Annotations; len(annotations) > 0 {
				t.Errorf("the ManagedCluster still has %q", slices.Collect(maps.Keys(annotations)))
			}
			c.set("NotUpgradeable", true)
			c.after(moment, "upgradeable=false")

			c.deleteDeployment()
			c.change(func(t *truth) { t.id, t.causes = "two", nil })
			time.Sleep(time.Minute)
			c.expectOn(c.managed, spelt("state=misconfigured upgradeable=false pinned-zone="+zoneA))
		})
	}
}

func TestARequestForNoPinMovesWithTheClusterUntilItIsReplaced(t *testing.T) {
	imported(t, func(o *object) { o.Annotations[pinZone] = "none" }, func(c *cluster) {
		leader := c.start(followingManaged)
		time.Sleep(moment)
		c.gainDeployment()
		c.after(time.Minute, "state=current zone-state=disabled pinned-zone=")
		leader.stop()
		c.start(followingManaged)
		c.after(time.Minute, "zone-state=disabled")
		c.annotate(pinZone, zoneB)
		c.after(time.Minute, "pinned-zone="+zoneB)
		c.edit("asks for a new pin", func(o *object) { delete(o.Annotations, pinZone); delete(o.Labels, pinLabel) })
		c.after(time.Minute, "pinned-zone="+zoneA)
	})
}

func TestAnotherVendorsManagedClusterIsLeftAlone(t *testing.T) {
	eks := func(o *object) { o.Labels["vendor"] = "EKS" }
	imported(t, eks, func(c *cluster) {
		c.start(followingManaged)
		if c.expectWrites(0, func() { time.Sleep(time.Minute) }); c.listsOf(versions) > 0 {
			t.Error("it has been read")
		}
	})
	imported(t, func(*object) {}, func(c *cluster) {
		c.start(followingManaged)
		time.Sleep(moment)
		c.editManaged(eks)
		time.Sleep(moment)
		c.expectOn(c.managed, spelt(facts+" state=stale"))
	})
}
