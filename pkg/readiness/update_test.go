package readiness_test

import (
	"testing"

	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func TestTheUpdateStateGoesByKeptCausesWhileThePoolsAreUnchecked(t *testing.T) {
	type causes = []readiness.Name
	const updating, rolling, degraded = readiness.Updating, readiness.PoolUpdating, readiness.PoolDegraded
	for name, test := range map[string]struct {
		before        []causes
		labelled, now causes
		want          readiness.UpdateState
	}{
		"the report is lost while nodes roll":    {labelled: causes{rolling}, want: readiness.NodesRolling},
		"the report is lost in a stall":          {labelled: causes{rolling, degraded}, want: readiness.Stalled},
		"the report is lost with no update":      {labelled: causes{degraded}, want: readiness.Idle},
		"an update begins over a degraded pool":  {before: []causes{{degraded}}, now: causes{updating}, want: readiness.Stalled},
		"the pool was seen to finish":            {before: []causes{{rolling}, nil}, want: readiness.Idle},
		"the pool was seen to recover in a roll": {before: []causes{{rolling, degraded}, {rolling}}, want: readiness.NodesRolling},
	} {
		c, facts, settings := newCluster(), troubledBy(test.now...), defaults()
		for _, held := range test.before {
			c.see(troubledBy(held...), settings)
		}
		facts.Pools = readiness.Source[readiness.Pools]{Problem: "It is forbidden."}
		// The second decision has the first one's report behind it.
		for _, settings.Labelled = range []causes{test.labelled, nil} {
			if got := c.see(facts, settings).UpdateState; got != test.want {
				t.Errorf("%s: got %s, want %s", name, got, test.want)
			}
		}
	}
}
