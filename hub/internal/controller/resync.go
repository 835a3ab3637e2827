package controller

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	resyncBurst    = 3
	resyncInterval = 10 * time.Second
)

// resync turns annotation changes into fresh reads. A request is a difference between the
// annotations and those that the last fresh read began with, so one that has to wait is not lost.
//
// Only a new token forces a read, which skips the grace and the queue. Any other annotation gives an
// ordinary one, with a limit of its own so that a chatty tool cannot use up a person's.
type resync struct {
	forcedLimit, freshLimit *rate.Limiter
	// token and foreign are the annotations that the last fresh read began with.
	token   string
	foreign uint64
	// reading is the kind of read that is under way, or IfChanged for none.
	reading inputs.Demand
	// echo is the token whose outcome is known.
	echo string
}

func newResync(object *cluster.Object) resync {
	echo := object.Annotations[wellknown.AnnotationResynced]
	return resync{
		forcedLimit: rate.NewLimiter(rate.Every(resyncInterval), resyncBurst), freshLimit: rate.NewLimiter(rate.Every(resyncInterval), resyncBurst),
		token: echo, echo: echo, foreign: object.Foreign.Digest,
	}
}

// waiting returns the read that has been asked for and its limit, or nil if none may start. One that
// is under way is left to finish first, or a stream of requests to a slow spoke would never see an
// outcome. Only a token cuts an ordinary read short.
func (r *resync) waiting(object *cluster.Object) (inputs.Demand, *rate.Limiter) {
	switch token := object.Annotations[wellknown.AnnotationResync]; {
	case token != "" && token != r.token && r.reading != inputs.Forced:
		return inputs.Forced, r.forcedLimit
	case object.Foreign.Digest != r.foreign && r.reading == inputs.IfChanged:
		return inputs.Fresh, r.freshLimit
	}
	return inputs.IfChanged, nil
}

// nextStart is when a read that has been asked for may start, or zero if none is waiting.
func (r *resync) nextStart(object *cluster.Object) time.Time {
	if _, limit := r.waiting(object); limit != nil {
		return time.Now().Add(pace.UntilToken(limit))
	}
	return time.Time{}
}

// begin returns the kind of read that starts now, or IfChanged for none.
func (r *resync) begin(object *cluster.Object) inputs.Demand {
	demand, limit := r.waiting(object)
	if limit == nil || !limit.Allow() {
		return inputs.IfChanged
	}
	if demand == inputs.Forced {
		r.token = object.Annotations[wellknown.AnnotationResync]
	}
	r.foreign, r.reading = object.Foreign.Digest, demand
	return demand
}

// note ends the read that is under way if it has been answered. It reports whether that is the outcome of a
// resync, and returns the token to echo.
func (r *resync) note(object *cluster.Object, answered bool) (outcome bool, echo string) {
	if outcome = answered && r.reading == inputs.Forced; outcome {
		r.echo = r.token
	}
	if answered {
		r.reading = inputs.IfChanged
	}
	// Another agent may have answered first, and its answer is not taken back.
	if token := object.Annotations[wellknown.AnnotationResync]; token != "" && token == object.Annotations[wellknown.AnnotationResynced] {
		return outcome, token
	}
	return outcome, r.echo
}
