package controller

import (
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestWhichEventsAChangeMakes(t *testing.T) {
	nothing, threeZones, drifted := trouble("", ""), reading(inZones("a", "b", "c")), reading(inZones("a", "a", "b"))
	withEtcd := func(cluster etcd.Cluster) observation {
		cluster.Operator.Members, cluster.Operator.Healthy = 3, 3
		return reading(func(seen *observation) { seen.Etcd = new(etcd.Decide(cluster)) })
	}
	for name, test := range map[string]struct {
		history []observation
		want    string
	}{
		"a healthy first report":  {[]observation{nothing, threeZones}, ""},
		"a first report, asleep":  {[]observation{trouble(report.Hibernating, "Hibernating")}, ""},
		"a first report, in need": {[]observation{trouble(report.Unauthorized, "Unauthorized")}, "StateChanged"},
		"a first pin":             {[]observation{reading()}, "ZonePinned"},
		"no change":               {[]observation{reading(), reading()}, ""},
		"an outage":               {[]observation{reading(), trouble(report.Unreachable, "Timeout")}, "StateChanged"},
		"a block":                 {[]observation{reading(), reading(blocked("A", "text"))}, "UpgradeBlocked"},
		"only a new message":      {[]observation{reading(blocked("A", "text")), reading(blocked("A", "other"))}, ""},
		"an upgrade":              {[]observation{reading(blocked("A", "text")), reading(running("4.19.0", "", ""))}, "UpgradeUnblocked VersionChanged"},
		"drift":                   {[]observation{reading(), drifted}, "ZoneDrifted"},
		"the end of drift":        {[]observation{reading(), drifted, reading()}, "ZoneDriftEnded"},
		"a released pin":          {[]observation{reading(), threeZones}, "ZonePinReleased ZoneSurvivalChanged"},
		"a lost member":           {[]observation{reading(), reading(withHealthyMembers(2))}, "EtcdSafetyChanged"},
		"a new strategy":          {[]observation{reading(), withEtcd(etcd.Cluster{Delayed: true})}, "EtcdStrategyChanged"},
		"an override":             {[]observation{reading(), withEtcd(etcd.Cluster{Operator: etcd.Operator{UnsafeOverride: true}})}, "EtcdOverrideChanged"},
	} {
		s := newScene(t)
		for _, seen := range test.history {
			s.see(seen)
		}
		if got := strings.Join(s.reasons, " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestEditsByHandMakeEvents(t *testing.T) {
	s := newScene(t).see(reading()).label("version=edited").see(reading())
	if got := strings.Join(s.reasons, " "); got != "LabelsRestored" {
		t.Errorf("after an edit: %q", got)
	}
	s.annotations[wellknown.AnnotationPinZone] = "not a zone"
	if got := strings.Join(s.see(reading()).reasons, " "); got != "InvalidPinZone" {
		t.Errorf("after a typo: %q", got)
	}
}
