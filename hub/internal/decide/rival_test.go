package decide

import (
	"maps"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/report"
)

func TestAnAgentYieldsToARivalThatIsQuickerThanItsCache(t *testing.T) {
	rival := newScene(t).see(reading()).see(trouble(report.Misconfigured, "SharedSecret"))
	s := newScene(t).see(reading())
	writes := 0
	for range 8 {
		// The agent never sees its own write, only the rival's answer to it.
		s.labels, s.annotations = maps.Clone(rival.labels), maps.Clone(rival.annotations)
		if s.see(reading()).wrote {
			writes++
		}
	}
	if s.expect("state=misconfigured"); writes != rivalWrites-1 {
		t.Errorf("it reopened the gate %d times, want %d", writes, rivalWrites-1)
	}
}
