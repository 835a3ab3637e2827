package controller

import (
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// missReading has the spoke change and then go down, all while the workers are busy.
func (w *world) missReading(change func(*fakeSpoke), meanwhile func(*stored)) {
	time.Sleep(moment)
	resume := w.holdWorkers()
	w.change(change)
	time.Sleep(moment)
	w.change(func(s *fakeSpoke) { s.failure = refused })
	time.Sleep(3 * moment)
	w.hub.edit(deployment, meanwhile)
	resume()
}

func TestAMissedBlockClosesTheGateWithNoGrace(t *testing.T) {
	for name, meanwhile := range map[string]func(*stored){
		"the link stays":       func(*stored) {},
		"the link is replaced": annotate("example.com/note", "1"),
		"a resync is asked":    annotate(wellknown.AnnotationResync, "1"),
	} {
		for _, firstReading := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				steady(t, func(w *world) {
					w.change(func(s *fakeSpoke) { s.hung = firstReading })
					w.start()
					w.missReading(func(s *fakeSpoke) { s.blocker, s.hung = "Broken", false }, meanwhile)
					w.after(moment, deployment, "pinned-zone=a")
					if state := w.object(deployment).Labels[wellknown.LabelState]; state != "unreachable" && state != "stale" {
						t.Errorf("the state is %q (first reading: %t)", state, firstReading)
					}
					w.change(func(s *fakeSpoke) { s.failure.State = "" })
					w.after(time.Minute, deployment, "state=current upgradeable=false pinned-zone=a")
				})
			})
		}
	}
}

func TestAMissedReadingOpensNoGateAndKeepsTheGrace(t *testing.T) {
	for _, meanwhile := range []func(*stored){func(*stored) {}, annotate("example.com/note", "1")} {
		steady(t, func(w *world) {
			w.change(func(s *fakeSpoke) { s.blocker = "Broken" })
			w.start()
			w.missReading(func(s *fakeSpoke) { s.blocker = "" }, meanwhile)
			w.after(20*time.Second, deployment, "state=current upgradeable=false")
		})
	}
}
