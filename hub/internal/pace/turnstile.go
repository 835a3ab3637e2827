// Package pace spreads work over time.
package pace

import (
	"container/list"
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Lane is a class of work. A lower lane goes first.
type Lane int

// The lanes.
const (
	Blocking Lane = iota // A gate closes on news from its spoke.
	Closing              // A gate closes as its cluster stops being current. An outage brings many at once.
	Urgent               // A person is waiting for a resync.
	Normal               // One cluster has changed.
	Detail               // Only a report has changed.
	Bulk                 // The whole fleet may be in line, as after a restart.
	laneCount
)

// One turn in this many goes to the lanes behind the first in use, to each in turn, so that none starves.
const fairTurn = 10

// Turnstile admits work at a steady rate, by lane and then in order of arrival. It limits how
// often work starts and not how much is under way, so work that hangs holds nobody up.
type Turnstile struct {
	limiter *rate.Limiter

	mu    sync.Mutex
	lanes [laneCount]list.List
	turns int
	// lastFair is the lane that had the last fair turn.
	lastFair Lane
	timer    *time.Timer
}

// Ticket is a place in line.
type Ticket struct {
	turnstile *Turnstile
	admit     func()
	lane      Lane
	// place is nil once the ticket has left the line.
	place    *list.Element
	admitted bool
}

// NewTurnstile admits perSecond on average, and up to burst at once.
func NewTurnstile(perSecond float64, burst int) *Turnstile {
	return &Turnstile{limiter: rate.NewLimiter(rate.Limit(perSecond), burst)}
}

// firstLane is the best lane in use, or laneCount if nobody waits.
func (t *Turnstile) firstLane() Lane {
	first := Blocking
	for first < laneCount && t.lanes[first].Len() == 0 {
		first++
	}
	return first
}

// Enter returns nil if the work may start now. Otherwise it returns a ticket, and calls admit,
// which must not block or use the turnstile, when the ticket's turn comes.
func (t *Turnstile) Enter(lane Lane, admit func()) *Ticket {
	t.mu.Lock()
	defer t.mu.Unlock()
	if lane < t.firstLane() && t.limiter.Allow() {
		return nil
	}
	ticket := &Ticket{turnstile: t, admit: admit, lane: lane}
	ticket.place = t.lanes[lane].PushBack(ticket)
	t.arm()
	return ticket
}

// Wait blocks until the work may start, and reports false if ctx ended first.
func (t *Turnstile) Wait(ctx context.Context, lane Lane) bool {
	turn := make(chan struct{})
	if ticket := t.Enter(lane, func() { close(turn) }); ticket != nil {
		select {
		case <-turn:
		case <-ctx.Done():
			ticket.Cancel()
		}
	}
	return ctx.Err() == nil
}

// Waiting is the length of the line.
func (t *Turnstile) Waiting() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.waiting()
}

func (t *Turnstile) waiting() int {
	count := 0
	for lane := range t.lanes {
		count += t.lanes[lane].Len()
	}
	return count
}

// arm sets the timer for the head of the line.
func (t *Turnstile) arm() {
	switch {
	case t.waiting() == 0:
	case t.timer == nil:
		t.timer = time.AfterFunc(UntilToken(t.limiter), t.turn)
	default:
		t.timer.Reset(UntilToken(t.limiter))
	}
}

func (t *Turnstile) turn() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.waiting() > 0 && t.limiter.Allow() {
		next := t.lanes[t.nextLane()].Front().Value.(*Ticket)
		next.leave()
		next.admitted = true
		next.admit()
	}
	t.arm()
}

// nextLane chooses among the lanes in use, of which there must be one.
func (t *Turnstile) nextLane() Lane {
	first := t.firstLane()
	if t.turns++; t.turns%fairTurn != 0 {
		return first
	}
	for step := range laneCount {
		if lane := (t.lastFair + 1 + step) % laneCount; lane != first && t.lanes[lane].Len() > 0 {
			t.lastFair = lane
			return lane
		}
	}
	return first
}

// Admitted reports whether the ticket's turn has come. If not, it moves the ticket up to lane.
func (k *Ticket) Admitted(lane Lane) bool {
	k.turnstile.mu.Lock()
	defer k.turnstile.mu.Unlock()
	if k.place != nil && lane < k.lane {
		k.leave()
		k.lane, k.place = lane, k.turnstile.lanes[lane].PushBack(k)
	}
	return k.admitted
}

// Cancel gives up the place in line. It does nothing to a nil ticket.
func (k *Ticket) Cancel() {
	if k == nil {
		return
	}
	k.turnstile.mu.Lock()
	defer k.turnstile.mu.Unlock()
	k.leave()
}

func (k *Ticket) leave() {
	if k.place != nil {
		k.turnstile.lanes[k.lane].Remove(k.place)
		k.place = nil
	}
}

// UntilToken is how long it will be before the limiter allows something. It takes no token.
func UntilToken(limiter *rate.Limiter) time.Duration {
	missing := 1 - limiter.Tokens()
	if missing <= 0 || limiter.Limit() == rate.Inf {
		return 0
	}
	return time.Duration(missing/float64(limiter.Limit())*float64(time.Second)) + time.Microsecond
}
