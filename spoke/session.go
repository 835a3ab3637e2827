package spoke

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

// The first snapshot waits for every source and for the operators, so that a new cluster costs
// one write. These bound how long a slow one may hold up the others.
const (
	sourcePatience    = 3 * time.Second
	operatorsPatience = 300 * time.Millisecond
)

// session is one connection's worth of reading. Only the goroutine in run touches its state: the
// readers send it functions to call.
type session struct {
	conn    *remote.Conn
	options FollowOptions
	// follow is false for a single reading, without watches.
	follow  bool
	inbox   chan func()
	workers sync.WaitGroup

	facts     facts
	sources   [sourceCount]sourceState
	operators operators

	roundTimer *time.Timer
	roundDue   time.Time
	// dirty is true when there is news to publish.
	dirty     bool
	published bool
	// outOfPatience is true once the first snapshot waits no longer.
	outOfPatience  bool
	patienceTimer  *time.Timer
	awaitOperators bool
}

func newSession(conn *remote.Conn, options FollowOptions, follow bool) *session {
	return &session{conn: conn, options: options, follow: follow, inbox: make(chan func())}
}

// run returns why the cluster as a whole failed, or nil once a single reading is done.
func (s *session) run(ctx context.Context) *remote.Failure {
	ctx, cancel := context.WithCancel(ctx)
	defer s.workers.Wait()
	defer cancel()
	s.roundTimer, s.patienceTimer = time.NewTimer(s.options.Refresh), time.NewTimer(sourcePatience)
	s.startRound(ctx)
	for {
		select {
		case <-ctx.Done():
			return &remote.Failure{Reason: remote.ConnectionLost}
		case <-s.roundTimer.C:
			s.startRound(ctx)
		case <-s.patienceTimer.C:
			s.outOfPatience = true
		case handle := <-s.inbox:
			handle()
		}
		if failure := s.clusterFailure(); failure != nil {
			return failure
		}
		if s.dirty && s.mayPublish() {
			s.dirty, s.published = false, true
			s.options.Publish(s.snapshot())
		}
		if !s.follow && s.published && !s.reading() && !s.operators.inFlight {
			return nil
		}
	}
}

func (s *session) send(ctx context.Context, handle func()) {
	select {
	case s.inbox <- handle:
	case <-ctx.Done():
	}
}

// startRound reads everything that is not being watched. Retries, renewals and refreshes are all
// rounds, so sources that fail together are judged together.
func (s *session) startRound(ctx context.Context) {
	s.roundDue = time.Time{}
	s.scheduleRound(s.options.Refresh - rand.N(s.options.Refresh/4+1))
	for id := range sourceCount {
		if s.sources[id].activity == idle {
			s.startSource(ctx, id)
		}
	}
	s.readOperators(ctx, true)
}

// scheduleRound brings the next round forward, and never puts it off.
func (s *session) scheduleRound(delay time.Duration) {
	if due := time.Now().Add(delay); s.roundDue.IsZero() || due.Before(s.roundDue) {
		s.roundDue = due
		s.roundTimer.Reset(delay)
	}
}

func (s *session) reading() bool {
	return slices.ContainsFunc(s.sources[:], func(state sourceState) bool { return state.activity == listing })
}

func (s *session) mayPublish() bool {
	switch {
	case s.published:
		return true
	case s.reading():
		// Until something has been read, it may yet be the whole cluster that is down.
		return s.outOfPatience && slices.ContainsFunc(s.sources[:], func(state sourceState) bool {
			return state.answered && state.readFailure == nil
		})
	case s.operators.inFlight && !s.outOfPatience:
		if !s.awaitOperators {
			s.awaitOperators = true
			s.patienceTimer.Reset(operatorsPatience)
		}
		return false
	default:
		return true
	}
}

// clusterFailure tells trouble with the whole cluster from trouble with some of its sources.
func (s *session) clusterFailure() *remote.Failure {
	var first *remote.Failure
	var troubled, transient, forbidden int
	for id := range s.sources {
		state := &s.sources[id]
		failure := state.failure()
		if failure != nil && failure.Reason == remote.Unauthorized {
			return failure
		}
		if failure != nil || state.lostWatch {
			troubled++
		}
		if failure = state.readFailure; failure != nil {
			first = cmp.Or(first, failure)
			if failure.Transient() {
				transient++
			} else if failure.Reason == remote.Forbidden {
				forbidden++
			}
		}
	}
	infrastructure := &s.sources[infrastructureSource]
	switch {
	case s.reading():
		return nil
	case transient == len(s.sources), forbidden == len(s.sources):
		return first
	case troubled > 0 && s.conn.Broken():
		return &remote.Failure{Reason: remote.ConnectionLost}
	case infrastructure.newlyFailed && s.sources[namespaceSource].readFailure != nil:
		// No new request works, so the open watches prove nothing. A new connection will tell.
		return &remote.Failure{Reason: remote.ConnectionLost}
	}
	infrastructure.newlyFailed = false
	return nil
}
