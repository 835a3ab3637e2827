package decide

import (
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestEditedLabelsArePutRight(t *testing.T) {
	for _, edit := range []string{"state=", "upgradeable=false", "invented=x", "zone.spokewatch.io/nowhere=workers", hiveKey + "=true"} {
		s := newScene(t).see(reading()).label("example.com/team=blue " + edit).see(reading())
		s.expect(healthyFacts + " state=current example.com/team=blue invented= zone.spokewatch.io/nowhere= " + hiveKey + "=")
	}
}

func TestHivesAnnotationIsWrittenOnlyOnNews(t *testing.T) {
	reconnected := func(seen *Observation) { seen.Session++ }
	const first, hives = "a\nb", "Hive's reading"
	for name, test := range map[string]struct {
		// other is another writer's value, or "-" if the annotation was removed.
		other string
		then  Observation
		want  string
	}{
		"reordered lines":             {first, reading(blocked("R", "b\na")), first},
		"another writer":              {hives, reading(blocked("R", first)), hives},
		"a new message":               {hives, reading(blocked("R", "c")), "c"},
		"a new connection":            {hives, reading(blocked("R", first), reconnected), first},
		"unblocked":                   {first, reading(), ""},
		"removed":                     {"-", reading(blocked("R", first)), first},
		"removed while it is unread":  {"-", trouble(report.Hibernating, "Hibernating"), first},
		"another writer, when paused": {hives, trouble(report.Paused, "ReconcilePaused"), hives},
	} {
		s := newScene(t).see(reading(blocked("R", first)))
		if s.annotations[hiveKey] = test.other; test.other == "-" {
			delete(s.annotations, hiveKey)
		}
		if got, found := s.see(test.then).annotations[hiveKey]; !found || got != test.want {
			t.Errorf("%s: the annotation is %q, want %q", name, got, test.want)
		}
	}
}

func TestAnInventedEchoIsRemoved(t *testing.T) {
	s := newScene(t)
	s.annotations[wellknown.AnnotationResynced] = "invented"
	if echo, found := s.see(reading()).annotations[wellknown.AnnotationResynced]; found {
		t.Errorf("the echo is %q", echo)
	}
}

func TestAnnotationsWithNoRoomCostNoLabelAndLeaveNoOldReport(t *testing.T) {
	s := newScene(t).see(reading())
	used := 0
	for key, value := range s.annotations {
		used += len(key) + len(value)
	}
	s.annotations["ballast"] = strings.Repeat("x", 256<<10-used-len("ballast"))
	s.see(reading(blocked("Big", strings.Repeat("m", 5000)))).expect("upgrade-blocker=Big")
	if old, found := s.annotations[wellknown.AnnotationReport]; found {
		t.Errorf("the old report stays: %s", old)
	}
}
