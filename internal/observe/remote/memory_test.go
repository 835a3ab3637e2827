package remote

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestASpokeWithManyStalledRequestsPaysBeforeOneWithALargerAndOlderOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &budget{limit: 10}
		b.set(&claim{holder: &holder{}, cancel: func() { t.Error("the lone request was cancelled") }}, 2)
		time.Sleep(100 * time.Millisecond)
		cancelled := 0
		for range 3 {
			stalling := &holder{}
			for range 8 {
				b.set(&claim{holder: stalling, cancel: func() { cancelled++ }}, 1)
			}
		}
		if cancelled != 16 || b.used != 10 {
			t.Errorf("%d were cancelled, and %d bytes are held", cancelled, b.used)
		}
	})
}
