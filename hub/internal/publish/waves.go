package publish

import (
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

// The hub's API server knows nothing of lanes, so a patch that is sent into a wave of others waits
// behind them all. Of each lane that comes in waves, only a few are therefore under way at once, not
// counting those that the hub has left unanswered for wavePatience.
const wavePatience = 250 * time.Millisecond

var maxInFlight = map[pace.Lane]int{pace.Closing: 2, pace.Normal: 8, pace.Detail: 2, pace.Bulk: 2}

// wave is counted for each kind, so that a slow admission webhook on one does not hold up another.
type wave struct {
	kind string
	lane pace.Lane
}

func newWaves(kinds []string) map[wave]*pace.Slots {
	waves := map[wave]*pace.Slots{}
	for _, kind := range kinds {
		for lane, count := range maxInFlight {
			waves[wave{kind, lane}] = pace.NewSlots(count, wavePatience)
		}
	}
	return waves
}
