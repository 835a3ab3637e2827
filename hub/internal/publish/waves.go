package publish

import (
	"time"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

// The hub's API server knows nothing of lanes, so a patch that is sent into a wave of others waits
// behind them all. Of each lane that comes in waves, only a few are therefore under way at once, not
// counting those that the hub has left unanswered for wavePatience.
const wavePatience = 250 * time.Millisecond

// However slow the hub, a wave and the blocks together keep up with the default write rate. An outage
// would otherwise leave gates open for longer, and turns would pile up to be spent all at once. A wave
// that kept this rate on top of the blocks would swamp a hub that is slow because it is overloaded.
const maxWavePause = 50 * time.Millisecond

var maxInFlight = map[pace.Lane]int{pace.Closing: 2, pace.Normal: 8, pace.Detail: 2, pace.Bulk: 2}

// waves has the slots of each kind's lanes. The kinds are apart, so that a slow admission webhook on
// one does not hold up another.
type waves map[string]map[pace.Lane]*pace.Slots

func newWaves(kinds []string) waves {
	all := waves{}
	for _, kind := range kinds {
		all[kind] = map[pace.Lane]*pace.Slots{}
		for lane, count := range maxInFlight {
			all[kind][lane] = pace.NewSlots(count, wavePatience).MovingEvery(maxWavePause)
		}
	}
	return all
}

// admit reports whether a job that has had its turn may be sent now. If not, its Enqueue will tell.
func (w waves) admit(to *Destination, job Job) bool {
	if to.slot != nil && job.Lane >= to.slotLane {
		return !to.slot.Waiting()
	}
	to.leaveWave()
	slots := w[job.Object.Kind.Kind][job.Lane]
	if slots == nil {
		return true
	}
	var granted bool
	to.slot, granted = slots.Enter(job.waker())
	to.slotLane = job.Lane
	return granted
}

// yieldTo has the waves count a block among their own patches until done is called. A hub that slows
// down has more blocks under way, and so is sent less of everything else.
func (w waves) yieldTo(job Job) (done func()) {
	var borrowed []*pace.Slot
	if job.Lane == pace.Blocking {
		for _, slots := range w[job.Object.Kind.Kind] {
			borrowed = append(borrowed, slots.Borrow())
		}
	}
	return func() {
		for _, slot := range borrowed {
			slot.Release()
		}
	}
}

func (w waves) waiting() (count int) {
	for _, lanes := range w {
		for _, slots := range lanes {
			count += slots.Waiting()
		}
	}
	return count
}
