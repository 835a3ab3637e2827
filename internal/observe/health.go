package observe

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// knowledge is what a session has read, and how each source is doing. Its methods are pure.
type knowledge struct {
	facts   source.Facts
	sources []sourceState
}

func newKnowledge() knowledge {
	k := knowledge{sources: make([]sourceState, len(source.All))}
	for i := range k.sources {
		k.sources[i].Source = source.All[i]
	}
	return k
}

func (k *knowledge) stateOf(s *source.Source) *sourceState {
	return &k.sources[slices.Index(source.All, s)]
}

// has reports whether the latest read of each source gave facts.
func (k *knowledge) has(sources ...*source.Source) bool {
	return !slices.ContainsFunc(sources, func(s *source.Source) bool { return !k.stateOf(s).hasFacts() })
}

// hasRequiredFacts reports whether any required source has facts. Until one has, it may yet be the whole
// cluster that is down, so there is no first snapshot.
func (k *knowledge) hasRequiredFacts() bool {
	return k.any(func(s *sourceState) bool { return s.Required && s.hasFacts() })
}

// needs reports whether this cluster's state depends on the source.
func (k *knowledge) needs(s *sourceState) bool {
	return s.Required && (!s.AbsentWhenHosted || !k.facts.Hosted())
}

func (k *knowledge) any(matches func(*sourceState) bool) bool {
	for i := range k.sources {
		if matches(&k.sources[i]) {
			return true
		}
	}
	return false
}

// anyFailing reports whether a source that the cluster's state depends on is failing.
func (k *knowledge) anyFailing() bool {
	return k.any(func(s *sourceState) bool { return k.needs(s) && s.failure() != nil })
}

// inRound reports whether a read of a required source is under way. A round waits for each source once.
func (k *knowledge) inRound() bool {
	return k.any(func(s *sourceState) bool { return s.Required && s.activity == reading })
}

// followsAll reports whether every required source has facts, and an open watch if it needs one.
func (k *knowledge) followsAll() bool {
	return !k.any(func(s *sourceState) bool {
		return k.needs(s) && (!s.answered || s.failure() != nil || s.Watch != nil && s.activity != watching)
	})
}

// awaitsOptional reports whether an optional source has yet to answer for the first time.
func (k *knowledge) awaitsOptional() bool {
	return k.any(func(s *sourceState) bool { return !s.Required && !s.skipped && !s.answered })
}

// condition is the state of a cluster that has not failed as a whole: current or partial.
func (k *knowledge) condition() Condition {
	condition := Condition{State: report.Partial, Transient: true}
	var causes, remedies []string
	for i := range k.sources {
		s := &k.sources[i]
		switch failure := s.failure(); {
		case !k.needs(s):
		case !s.answered:
			condition.Incomplete = true
			causes = append(causes, s.Name+" has not answered yet.")
		case failure != nil:
			// The reason is that of the first lasting failure, or else of the first failure.
			if condition.Reason == "" || condition.Transient && !failure.Transient() {
				condition.Reason, condition.Transient = string(failure.Reason), failure.Transient()
			}
			causes = append(causes, fmt.Sprintf("%s cannot be followed: %s.", s.Name, failure))
			if !slices.Contains(remedies, failure.Remedy()) {
				remedies = append(remedies, failure.Remedy())
			}
		}
	}
	if len(causes) == 0 {
		return Condition{State: report.Current, Reason: "AllSourcesRead", Message: "Every source has been read."}
	}
	if condition.Reason == "" {
		condition.Reason = "SlowSource"
	}
	condition.Message = strings.Join(append(causes, remedies...), " ")
	return condition
}

// clusterFailure tells trouble with the whole cluster, which ends the session, from trouble with
// some of its sources. broken is true if the connection takes no more requests, and answered if
// it has ever brought an answer.
func (k *knowledge) clusterFailure(broken, answered bool) *remote.Failure {
	var first *remote.Failure
	var required, transient, forbidden int
	for i := range k.sources {
		s := &k.sources[i]
		if !s.Required {
			continue
		}
		required++
		if failure := s.failure(); failure != nil && failure.Reason == remote.Unauthorized {
			return failure
		}
		if failure := s.readFailure; failure != nil {
			first = cmp.Or(first, failure)
			if failure.Transient() {
				transient++
			} else if failure.Reason == remote.Forbidden {
				forbidden++
			}
		}
	}
	switch {
	case broken && answered && k.any((*sourceState).lostConnection):
		// The source is not at fault, so no snapshot may blame it.
		return &remote.Failure{Reason: remote.ConnectionLost}
	case k.inRound():
		return nil
	case transient == required, forbidden == required:
		return first
	case broken && k.any(func(s *sourceState) bool { return s.Required && (s.failure() != nil || s.lostWatch) }):
		return &remote.Failure{Reason: remote.ConnectionLost}
	case k.newRequestsFail():
		// The open watches prove nothing then. A new connection will tell what is wrong.
		return &remote.Failure{Reason: remote.ConnectionLost}
	}
	return nil
}

// newRequestsFail reports whether every required source that is not watched has failed, and one
// of them only in the round that has just ended.
func (k *knowledge) newRequestsFail() bool {
	isReread := func(s *sourceState) bool { return s.Required && s.Reread != nil }
	return k.any(func(s *sourceState) bool { return isReread(s) && s.newlyFailed }) &&
		!k.any(func(s *sourceState) bool { return isReread(s) && s.readFailure == nil })
}
