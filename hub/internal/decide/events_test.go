package decide

import (
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestWhichEventsAChangeMakes(t *testing.T) {
	nothing, threeZones, drifted := trouble("", ""), reading(inZones("a", "b", "c")), reading(inZones("a", "a", "b"))
	withEtcd := func(cluster etcd.Cluster) Observation {
		cluster.Operator.Members, cluster.Operator.Healthy = 3, 3
		return reading(func(seen *Observation) { seen.Etcd = new(etcd.Decide(cluster)) })
	}
	for name, test := range map[string]struct {
		history []Observation
		want    string
	}{
		"a healthy first report":  {[]Observation{nothing, threeZones}, ""},
		"a first report, asleep":  {[]Observation{trouble(report.Hibernating, "Hibernating")}, ""},
		"a first report, in need": {[]Observation{trouble(report.Unauthorized, "Unauthorized")}, "StateChanged"},
		"a first pin":             {[]Observation{reading()}, "ZonePinned"},
		"no change":               {[]Observation{reading(), reading()}, ""},
		"an outage":               {[]Observation{reading(), trouble(report.Unreachable, "Timeout")}, "StateChanged"},
		"a block":                 {[]Observation{reading(), reading(blocked("A", "text"))}, "UpgradeBlocked"},
		"only a new message":      {[]Observation{reading(blocked("A", "text")), reading(blocked("A", "other"))}, ""},
		"an upgrade":              {[]Observation{reading(blocked("A", "text")), reading(running("4.19.0", "", ""))}, "UpgradeUnblocked VersionChanged"},
		"drift":                   {[]Observation{reading(), drifted}, "ZoneDrifted"},
		"the end of drift":        {[]Observation{reading(), drifted, reading()}, "ZoneDriftEnded"},
		"a released pin":          {[]Observation{reading(), threeZones}, "ZonePinReleased ZoneSurvivalChanged"},
		"a lost member":           {[]Observation{reading(), reading(withHealthyMembers(2))}, "EtcdSafetyChanged"},
		"a new strategy":          {[]Observation{reading(), withEtcd(etcd.Cluster{Delayed: true})}, "EtcdStrategyChanged"},
		"an override":             {[]Observation{reading(), withEtcd(etcd.Cluster{Operator: etcd.Operator{UnsafeOverride: true}})}, "EtcdOverrideChanged"},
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
