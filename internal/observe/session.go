package observe

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// session is one connection's worth of reading. Only the goroutine in run touches its state. The
// goroutines that read and watch send it functions to call.
type session struct {
	conn    *remote.Conn
	options FollowOptions
	// follow is false for a single reading, without watches.
	follow  bool
	inbox   chan func()
	workers sync.WaitGroup

	knowledge
	publisher publisher
	// refresh is a little less than the option, by a different amount for each session, so that a
	// fleet's reads spread out.
	refresh time.Duration
	// roundDue is when the required sources are next read.
	roundDue time.Time
	// probedAt is when the latest probe that succeeded was sent. It is zero once the caller has been told.
	probedAt time.Time
}

func newSession(conn *remote.Conn, options FollowOptions, follow bool) *session {
	return &session{
		conn: conn, options: options, follow: follow, inbox: make(chan func()),
		knowledge: newKnowledge(),
		publisher: publisher{firstBy: time.Now().Add(firstSnapshotPatience)},
		refresh:   options.Refresh - rand.N(options.Refresh/4+1),
	}
}

// run returns why the cluster as a whole failed, or nil once a single reading is done.
func (s *session) run(ctx context.Context) *remote.Failure {
	ctx, cancel := context.WithCancel(ctx)
	defer s.workers.Wait()
	defer cancel()
	timer := time.NewTimer(0)
	for {
		select {
		case <-ctx.Done():
			return &remote.Failure{Reason: remote.ConnectionLost}
		case <-timer.C:
		case handle := <-s.inbox:
			handle()
		}
		broken := s.conn.Broken()
		if failure := s.judge(broken); failure != nil {
			if failure.Transient() && !broken && s.publisher.last != nil {
				s.publish(s.publisher.flush(&s.knowledge))
			}
			return failure
		}
		wake, done := s.advance(ctx)
		if done {
			return nil
		}
		timer.Reset(time.Until(wake))
	}
}

// advance tells the caller what is new and starts what is due. It returns when to be called again,
// and whether a single reading is done.
func (s *session) advance(ctx context.Context) (wake time.Time, done bool) {
	now := time.Now()
	s.prove()
	wake = s.startDue(ctx)
	s.publish(s.publisher.next(&s.knowledge, now))
	if firstBy := s.publisher.firstBy; s.publisher.last == nil && firstBy.After(now) && firstBy.Before(wake) {
		wake = firstBy
	}
	return wake, !s.follow && s.publisher.last != nil && !s.any(func(state *sourceState) bool { return state.activity == reading })
}

func (s *session) publish(snapshot *Snapshot) {
	if snapshot != nil {
		s.options.Publish(*snapshot)
	}
}

// judge returns the failure of the whole cluster, if there is one, and otherwise closes a round that has ended.
func (s *session) judge(broken bool) *remote.Failure {
	failure := s.clusterFailure(broken, s.conn.Answered())
	if !s.inRound() {
		for i := range s.sources {
			s.sources[i].newlyFailed, s.sources[i].readInRound = false, false
		}
	}
	return failure
}

// prove tells the caller of a probe, once every required source is being followed too.
func (s *session) prove() {
	if !s.probedAt.IsZero() && s.options.Proven != nil && s.followsAll() {
		s.options.Proven(s.probedAt)
		s.probedAt = time.Time{}
	}
}

// end describes why the session ended.
func (s *session) end(failure *remote.Failure) Condition {
	condition := clusterCondition(failure)
	condition.Interrupted = failure.Reason == remote.ConnectionLost && s.conn.Answered()
	return condition
}

func (s *session) send(ctx context.Context, handle func()) {
	select {
	case s.inbox <- handle:
	case <-ctx.Done():
	}
}
