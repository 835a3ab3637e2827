package pace

import (
	"context"
	"sync"
	"time"
)

// Slots limits how much work is under way. A slot frees itself after a time, so work that hangs
// holds the rest up no longer than that.
type Slots struct {
	taken   chan struct{}
	maxHold time.Duration
}

// NewSlots makes count slots, each held for at most maxHold.
func NewSlots(count int, maxHold time.Duration) *Slots {
	return &Slots{taken: make(chan struct{}, count), maxHold: maxHold}
}

// Take waits for a slot, or for ctx to end. Call release when the work is done.
func (s *Slots) Take(ctx context.Context) (release func()) {
	select {
	case s.taken <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	free := sync.OnceFunc(func() { <-s.taken })
	expiry := time.AfterFunc(s.maxHold, free)
	return func() {
		expiry.Stop()
		free()
	}
}
