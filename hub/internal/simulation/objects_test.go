package simulation

import (
	"maps"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	hiveKey  = "hive.openshift.io/minor-version-upgrade-unavailable"
	pauseKey = "hive.openshift.io/reconcile-pause"
)

func TestWhichEventsAChangeMakes(t *testing.T) {
	type step = func(*cluster)
	set := func(cause string, holds bool) step { return func(c *cluster) { c.set(cause, holds) } }
	moveTo := func(zone string) step { return func(c *cluster) { c.change(func(t *truth) { t.zone = zone }) } }
	blockWith := func(message string) step { return func(c *cluster) { c.blockWith(message) } }
	for name, test := range map[string]struct {
		steps []step
		// want and not are the reasons that the last step must give, and must not.
		want, not string
	}{
		"no change":          {[]step{func(*cluster) {}}, "", "StateChanged LabelsRestored ZonePinned"},
		"an outage":          {[]step{func(c *cluster) { c.setOutage(refused) }}, "StateChanged", "UpgradeBlocked"},
		"a block":            {[]step{set("NotUpgradeable", true)}, "UpgradeBlocked", "StateChanged"},
		"only a new message": {[]step{blockWith("one"), blockWith("two")}, "", "UpgradeBlocked"},
		"the end of a block": {[]step{set("NotUpgradeable", true), set("NotUpgradeable", false)}, "UpgradeUnblocked", "UpgradeBlocked"},
		"a new version":      {[]step{func(c *cluster) { c.change(func(t *truth) { t.version = "4.18.2" }) }}, "VersionChanged", ""},
		"drift":              {[]step{moveTo(zoneB)}, "ZoneDrifted", "ZonePinned"},
		"the end of drift":   {[]step{moveTo(zoneB), moveTo(zoneA)}, "ZoneDriftEnded", "ZonePinned"},
		"a released pin":     {[]step{func(c *cluster) { c.annotate(pinZone, "none") }}, "ZonePinReleased", ""},
		"a lost member":      {[]step{set("EtcdUnhealthy", true)}, "EtcdSafetyChanged", ""},
		"a new strategy":     {[]step{func(c *cluster) { c.setTopology("DualReplica") }}, "EtcdStrategyChanged", ""},
		"an edit by hand":    {[]step{func(c *cluster) { c.label("version=edited") }}, "LabelsRestored", "VersionChanged"},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *cluster, _ *process) {
				for _, step := range test.steps {
					c.do(func() { c.hub.events = nil })
					step(c)
					time.Sleep(time.Minute)
				}
				got := c.reasons()
				for reason := range strings.FieldsSeq(test.want + " " + test.not) {
					if count := strings.Count(got, reason); count != strings.Count(test.want, reason) {
						t.Errorf("%s comes %d times in %q", reason, count, got)
					}
				}
			})
		})
	}
}

func (w *world) reasons() (all string) {
	w.do(func() {
		for _, event := range w.hub.events {
			reason, _, _ := strings.Cut(event, ":")
			all += " " + reason
		}
	})
	return strings.TrimSpace(all)
}

func TestAFirstReportMakesAnEventOnlyForAPinOrForTrouble(t *testing.T) {
	for want, arrange := range map[string]func(*cluster){
		"ZonePinned":   func(*cluster) {},
		"":             func(c *cluster) { c.setAsleep(true) },
		"StateChanged": func(c *cluster) { c.setOutage(refused) },
	} {
		unread(t, func(c *cluster) {
			arrange(c)
			c.start()
			if time.Sleep(time.Minute); c.reasons() != want {
				t.Errorf("got %q, want %q", c.reasons(), want)
			}
		})
	}
}

func TestHivesAnnotationIsWrittenOnlyOnNews(t *testing.T) {
	const first, hives = "a\nb", "Hive's reading"
	asleep := func(c *cluster) { c.setAsleep(true); time.Sleep(moment) }
	for name, test := range map[string]struct {
		steps func(*cluster)
		want  string
	}{
		"reordered lines":             {func(c *cluster) { c.blockWith("b\na") }, first},
		"another writer":              {func(c *cluster) { c.annotate(hiveKey, hives) }, hives},
		"a new message":               {func(c *cluster) { c.annotate(hiveKey, hives); c.blockWith("c") }, "c"},
		"a new connection":            {func(c *cluster) { c.annotate(hiveKey, hives); c.resync() }, first},
		"unblocked":                   {func(c *cluster) { c.serve(versions, versions.objects(c.now())...) }, ""},
		"removed":                     {func(c *cluster) { c.unannotate(hiveKey) }, first},
		"removed while it is unread":  {func(c *cluster) { asleep(c); c.unannotate(hiveKey) }, first},
		"another writer, when paused": {func(c *cluster) { c.annotate(pauseKey, "true"); c.annotate(hiveKey, hives); c.resync() }, hives},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(c *cluster, _ *process) {
				c.blockWith(first)
				time.Sleep(moment)
				test.steps(c)
				time.Sleep(time.Minute)
				if got, found := c.get(c.key).Annotations[hiveKey]; !found || got != test.want {
					t.Errorf("the annotation is %q, want %q", got, test.want)
				}
			})
		})
	}
}

func TestEditsByHandArePutRight(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		for _, edit := range []string{"state=", "upgradeable=false", "invented=x", "zone.spokewatch.io/nowhere=workers", hiveKey + "=true"} {
			c.label(edit)
			c.after(time.Minute, facts+" state=current invented= zone.spokewatch.io/nowhere= "+hiveKey+"=")
		}
		c.annotate(resynced, "invented")
		c.setAsleep(true)
		time.Sleep(time.Minute)
		c.annotate(reportKey, strings.ReplaceAll(c.get(c.key).Annotations[reportKey], "4.18.1", "9.9.9"))
		c.after(time.Minute, facts)
		if echo, version := c.get(c.key).Annotations[resynced], c.report().Upgrade.Version; echo != "" || version != "4.18.1" {
			t.Errorf("the echo is %q, and the report has version %s", echo, version)
		}
	})
}

func TestAnnotationsWithNoRoomCostNoLabelOrPinAndLeaveNoOldReport(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.drift()
		room := 256<<10 - len("ballast")
		for key, value := range c.get(c.key).Annotations {
			room -= len(key) + len(value)
		}
		c.annotate("ballast", strings.Repeat("x", room))
		c.blockWith(strings.Repeat("m", 5000))
		c.after(time.Minute, "upgradeable=false upgrade-ready=false pinned-zone="+zoneA)
		if old, found := c.get(c.key).Annotations[reportKey]; found {
			t.Errorf("the old report stays: %s", old)
		}
		c.expectWrites(0, func() { time.Sleep(10 * time.Minute) })
	})
}

func TestAReportTooLargeToRewriteFreezesNothing(t *testing.T) {
	for _, field := range []string{`"inherited":["%"]`, `"clusterID":"%"`, `"etcd":{"reasoning":"%"}`} {
		scenario(t, func(c *cluster, leader *process) {
			// A report that claims to have a family of facts speaks for its labels until they are read.
			c.leaveModel()
			leader.stop()
			c.annotate(reportKey, `{"schema":1,"state":"current",`+strings.Replace(field, "%", strings.Repeat("x", 16200), 1)+"}")
			c.set("NotUpgradeable", true)
			c.start()
			c.after(moment, "state=current upgradeable=false topology=HighlyAvailable pinned-zone="+zoneA)
		})
	}
}

func TestAMadeUpReportIsNeverRepeatedAsCurrent(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		leader.stop()
		forged := c.get(c.key).Annotations[reportKey]
		c.setOutage(refused)
		c.recreate(0)
		c.do(func() { c.store(c.managed, func(o *object) { clear(o.Labels) }) })
		c.annotate(reportKey, forged)
		c.start()
		c.expectWrites(0, func() { time.Sleep(29 * time.Second) })
		c.after(moment, "state=unreachable upgrade-ready=unknown")
	})
}

func TestLabelsWithNoReportStayUntilTheirSourceIsRead(t *testing.T) {
	const kept = causePrefix + "DrainBlocked=act upgrade-target=4.19.3 "
	scenario(t, func(c *cluster, leader *process) {
		c.set("DrainBlocked", true)
		c.awaitResync()
		leader.stop()
		c.annotate(reportKey, "{")
		c.setAsleep(true)
		c.set("DrainBlocked", false)
		c.start()
		c.after(moment, kept+facts+" state=hibernating upgrade-ready=unknown")
		c.setFault(403, false, budgets)
		c.setAsleep(false)
		c.after(5*time.Minute, kept+"upgrade-ready=false")
		c.heal()
		c.after(8*time.Minute, causePrefix+"DrainBlocked= upgrade-ready=true")
		if inherited := c.report().Inherited; len(inherited) > 0 {
			t.Errorf("%q are still inherited", inherited)
		}
	})
}

func TestFactsThatComeBackFromABackupStayWithTheirClusterID(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		c.leaveModel()
		c.set("NotUpgradeable", true)
		time.Sleep(moment)
		leader.stop()
		backup := c.get(c.key)
		c.setOutage(refused)
		c.replace()
		c.start()
		c.after(time.Minute, "state=unreachable")
		c.edit("restores it", func(o *object) { o.Labels, o.Annotations = maps.Clone(backup.Labels), maps.Clone(backup.Annotations) })
		c.after(time.Minute, "state=unreachable upgradeable=false version=4.18.1 upgrade-ready=unknown")
		c.change(func(t *truth) { t.id, t.causes = "another", nil })
		c.heal()
		c.after(5*time.Minute, "state=misconfigured upgradeable=false")
	})
}

func TestAPauseFreezesTheLabels(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.leaveModel()
		c.annotate(pauseKey, "true")
		time.Sleep(moment)
		c.label("version=edited upgrade-ready=true")
		c.annotate(pinZone, zoneB)
		c.after(time.Minute, "state=paused upgrade-ready=unknown pinned-zone="+zoneA)
		c.expectOn(c.key, spelt("version=edited"))
		c.expectOn(c.managed, spelt("version=4.18.1"))
		c.unannotate(pauseKey)
		c.after(time.Minute, "state=current version=4.18.1 pinned-zone="+zoneB)
	})
}

func TestReplacingTheObjectOfAClusterThatIsNotDialledKeepsThePin(t *testing.T) {
	for state, meanwhile := range map[string]func(*object){
		"hibernating": func(o *object) { o.Status = []byte(`{"powerState":"Hibernating"}`) },
		"paused":      func(o *object) { o.Annotations[pauseKey] = "true" },
	} {
		scenario(t, func(c *cluster, _ *process) {
			c.drift()
			c.edit("replaces the object", func(o *object) { c.manifest(o); meanwhile(o) })
			c.after(moment, "pinned-zone="+zoneA+" state="+state)
		})
	}
}

func TestRemovingThePinLabelAsksForANewPin(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.drift()
		c.setAsleep(true)
		time.Sleep(moment)
		c.label("pinned-zone=")
		c.after(time.Minute, "pinned-zone= zone-state=pending")
		c.setAsleep(false)
		c.after(time.Minute, "zone-state=pinned pinned-zone="+zoneB)
	})
}

func (c *cluster) deleteDeployment() {
	c.do(func() {
		delete(c.hub.objects, c.key)
		c.announce(c.key)
	})
}

func TestDeletionClosesTheGatesOfBothObjectsWithOneLastWrite(t *testing.T) {
	scenario(t, func(c *cluster, _ *process) {
		c.edit("deletes it", func(o *object) { o.DeletionTimestamp = new(metav1.Now()) })
		c.after(moment, facts+" state=deleting upgrade-ready=unknown")
		c.resync()
		c.expectWrites(0, func() { time.Sleep(10 * time.Minute) })
		c.deleteDeployment()
		time.Sleep(moment)
		c.expectOn(c.managed, spelt(facts+" state=stale"))
	})
}

func TestAGateClosesAndAResyncIsAnsweredAlthoughTheCacheIsStuck(t *testing.T) {
	scenario(t, func(c *cluster, leader *process) {
		c.leaveModel()
		c.do(func() { leader.stuck = true })
		c.edit("touches it", func(*object) {})
		c.set("NotUpgradeable", true)
		c.after(10*time.Second, "upgradeable=false")
		c.awaitResync()
	})
}
