package publish

import (
	"testing"
	"testing/synctest"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestOnlyTheStartOfAnOutageSkipsTheClustersPace(t *testing.T) {
	news := map[string]*string{wellknown.AnnotationReport: new("{}")}
	for name, test := range map[string]struct {
		before      string
		after       *string
		annotations map[string]*string
		skips       bool
	}{
		"it begins":            {"", new("b"), news, true},
		"it spreads":           {"b", new("a"), news, false},
		"it ends":              {"b", nil, news, false},
		"a label was put back": {"", new("b"), nil, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			o := newFakeHub(t, defaults).object("c")
			for range objectBurst {
				o.land(pace.Normal, newVersion)
			}
			o.labels = map[string]string{wellknown.LabelState: "current", wellknown.LabelZoneDown: test.before}
			change := cluster.Change{Labels: map[string]*string{wellknown.LabelZoneDown: test.after}, Annotations: test.annotations}
			if wait := o.land(pace.Normal, change); (wait == 0) != test.skips {
				t.Errorf("%s: the patch waited %s", name, wait)
			}
		})
	}
}
