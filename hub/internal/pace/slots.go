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
	// maxPause is zero if the line moves only when a slot is free.
	maxPause time.Duration

	mu   sync.Mutex
	held int
	line list.List
	// pause ends a standstill of the line, which began at movedAt.
	pause   *time.Timer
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

// MovingEvery lets one piece of work start, free slot or not, whenever none has started for
// maxPause. Call it before any other method.
func (s *Slots) MovingEvery(maxPause time.Duration) *Slots {
	s.maxPause = maxPause
	return s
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
	if slot.place = s.line.PushBack(slot); s.line.Len() == 1 {
		s.beginPause()
	}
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

// Borrow counts more urgent work against the limit, without making it wait. That work also takes the
// turn that the end of a pause would give, but not so many in a row that the line starves.
func (s *Slots) Borrow() *Slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	slot := &Slot{slots: s}
	slot.hold()
	if s.line.Len() > 0 && time.Since(s.movedAt) < (fairTurn-1)*s.maxPause {
		s.pause.Reset(s.maxPause)
	}
	return slot
}

// Waiting is the length of the line.
func (s *Slots) Waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.line.Len()
}

func (s *Slots) beginPause() {
	switch s.movedAt = time.Now(); {
	case s.maxPause == 0:
	case s.pause == nil:
		s.pause = time.AfterFunc(s.maxPause, s.endPause)
	default:
		s.pause.Reset(s.maxPause)
	}
}

func (s *Slots) endPause() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.line.Len() > 0 {
		s.grantNext()
	}
}

func (s *Slots) grantNext() {
	next := s.line.Remove(s.line.Front()).(*Slot)
	next.place = nil
	next.hold()
	next.grant()
	s.beginPause()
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
		s.grantNext()
	}
}
