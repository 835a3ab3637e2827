package decide

import (
	"maps"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestFactsThatComeBackStayThoughTheAgentNeverReadThem(t *testing.T) {
	const facts = healthyFacts + " channel=stable-4.19"
	unread := trouble(report.Partial, "NotFound")
	onlyOptional := trouble(report.Partial, "NotFound", func(seen *Observation) {
		seen.Readiness = &readiness.Facts{Pools: readiness.Source[readiness.Pools]{Facts: &readiness.Pools{}}}
	})
	for name, test := range map[string]struct {
		seen       Observation
		pinRequest bool
		loseReport bool
	}{
		"with their report":           {seen: unread},
		"without their report":        {seen: unread, loseReport: true},
		"after only optional sources": {seen: onlyOptional},
		"after a pin by hand":         {seen: unread, pinRequest: true},
	} {
		t.Run(name, func(t *testing.T) {
			backup := newScene(t).see(reading()).label("channel=stable-4.19")
			saved := backup.report()
			saved.Readiness = &readiness.Status{Channel: "stable-4.19"}
			encoded, err := saved.Encode()
			if err != nil {
				t.Fatal(err)
			}

			s := newScene(t)
			if test.pinRequest {
				s.annotations[wellknown.AnnotationPinZone] = "a"
			}
			s.see(test.seen)
			maps.Copy(s.labels, backup.labels)
			if s.annotations[wellknown.AnnotationReport] = encoded; test.loseReport {
				delete(s.annotations, wellknown.AnnotationReport)
			}
			s.see(test.seen).expect(facts + " state=partial upgrade-ready=unknown")
			if s.see(test.seen).expect(facts).wrote {
				t.Error("wrote again")
			}
			s.see(reading(blocked("Broken", "text"))).expect("state=current upgradeable=false")
		})
	}
}

func TestFactsThatComeBackKeepTheirClusterID(t *testing.T) {
	backup := newScene(t).see(reading(fromCluster("one"), blocked("Broken", "text")))
	s := newScene(t).see(trouble(report.Unreachable, "Timeout"))
	s.labels, s.annotations = backup.labels, backup.annotations
	s.see(reading(fromCluster("another"))).expect("state=misconfigured upgradeable=false")
}

func TestALabelAddedByHandToAnUnreadClusterIsRemoved(t *testing.T) {
	down := trouble(report.Unreachable, "Timeout")
	newScene(t).see(down).label("upgradeable=true").see(down).expect("upgradeable=")

	// The same holds while a newer report waits to be written.
	s := newScene(t).see(down)
	older := s.annotations[wellknown.AnnotationReport]
	asleep := trouble(report.Hibernating, "Hibernating")
	s.see(asleep).annotations[wellknown.AnnotationReport] = older
	s.label("upgradeable=true").see(asleep).expect("upgradeable=")
}

func TestAReportThatComesBackAfterItsLabelsBringsItsClusterID(t *testing.T) {
	backup := newScene(t).see(reading(fromCluster("one"), blocked("Broken", "text")))
	s := newScene(t)
	s.labels = backup.labels
	s.see(trouble(report.Unreachable, "Timeout")).annotations = backup.annotations
	s.see(reading(fromCluster("another"))).expect("state=misconfigured upgradeable=false")
}

func TestTheAgentDoesNotInheritItsOwnLabels(t *testing.T) {
	down := trouble(report.Unreachable, "Timeout")
	s := newScene(t)
	s.annotations[wellknown.AnnotationPinZone] = "a"
	delete(s.see(down).expect("zone-state=pinned").annotations, wellknown.AnnotationReport)
	if inherited := s.see(down).report().Inherited; len(inherited) > 0 {
		t.Errorf("%q are inherited", inherited)
	}
}

func TestAnInheritedLabelTakesNoBlockFromTheManagedCluster(t *testing.T) {
	down := trouble(report.Unreachable, "Timeout")
	const open = "upgradeable=true etcd-safe-to-scale=true " + hiveKey + "=false"
	const closed = "upgradeable=false upgrade-blocker=Broken etcd-safe-to-scale=false " + hiveKey + "=true"
	const unknown = "upgradeable=unknown upgrade-blocker=Broken etcd-safe-to-scale=unknown " + hiveKey + "=true"
	for name, test := range map[string]struct{ inherited, mirrored, want string }{
		"a block stays":             {open, closed, closed},
		"so does a doubt":           {open, unknown, unknown},
		"and so does its cause":     {"upgrade-blocker=Other " + hiveKey + "=false", closed, closed},
		"each family goes its way":  {"upgradeable=true etcd-safe-to-scale=false", "upgradeable=false etcd-safe-to-scale=true", "upgradeable=false etcd-safe-to-scale=false"},
		"a block is copied":         {closed, open, closed},
		"with no block, all copied": {open, "", open},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t).see(down).label(test.inherited)
			delete(s.annotations, wellknown.AnnotationReport)
			expectLabels(t, s.see(down).mirror(parseLabels(test.mirrored)), test.want)
		})
	}
}
