package pace

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// Slots limits how much work is under way. A slot frees itself after a time, so work that hangs
// holds the rest up no longer than that.
type Slots struct {
	count   int
	maxHold time.Duration

	mu   sync.Mutex
	held int
	line list.List
	// movedAt is when the line began, or last moved.
	movedAt time.Time
}

// Slot is one piece of work's place, in line or under way.
type Slot struct {
	slots *Slots
	grant func()
	// place is nil once it has left the line, and expiry is nil unless it is held.
	place  *list.Element
	expiry *time.Timer
}

// NewSlots makes count slots, each held for at most maxHold.
func NewSlots(count int, maxHold time.Duration) *Slots {
	return &Slots{count: count, maxHold: maxHold}
}

// Enter never waits. Unless granted is true, it calls grant when the work may start. That function
// must not block or use the slots.
func (s *Slots) Enter(grant func()) (slot *Slot, granted bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot = &Slot{slots: s, grant: grant}
	if s.held < s.count {
		slot.hold()
		return slot, true
	}
	if s.line.Len() == 0 {
		s.movedAt = time.Now()
	}
	slot.place = s.line.PushBack(slot)
	return slot, false
}

// Take waits for a slot, or for ctx to end. Call release when the work is done.
func (s *Slots) Take(ctx context.Context) (release func()) {
	turn := make(chan struct{})
	slot, granted := s.Enter(func() { close(turn) })
	if !granted {
		select {
		case <-turn:
		case <-ctx.Done():
		}
	}
	return slot.Release
}

// Borrow counts more urgent work against the limit, without making it wait. So that the line
// cannot starve, the work is not counted once the line has stood still for maxHold.
func (s *Slots) Borrow() *Slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot := &Slot{slots: s}
	if s.line.Len() == 0 || time.Since(s.movedAt) < s.maxHold {
		slot.hold()
	}
	return slot
}

func (k *Slot) hold() {
	k.slots.held++
	k.expiry = time.AfterFunc(k.slots.maxHold, k.Release)
}

// Waiting reports whether the slot is still in line.
func (k *Slot) Waiting() bool {
	k.slots.mu.Lock()
	defer k.slots.mu.Unlock()
	return k.place != nil
}

// Release gives up the slot, or the place in line. It may be called again, and on a nil slot.
func (k *Slot) Release() {
	if k == nil {
		return
	}
	s := k.slots
	s.mu.Lock()
	defer s.mu.Unlock()
	if k.place != nil {
		s.line.Remove(k.place)
	}
	if k.expiry != nil {
		k.expiry.Stop()
		s.held--
	}
	k.place, k.expiry = nil, nil
	for s.held < s.count && s.line.Len() > 0 {
		next := s.line.Remove(s.line.Front()).(*Slot)
		next.place, s.movedAt = nil, time.Now()
		next.hold()
		next.grant()
	}
}

// Waiting is the length of the line.
func (s *Slots) Waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.line.Len()
}
