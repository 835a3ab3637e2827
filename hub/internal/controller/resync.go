package controller

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	resyncBurst    = 3
	resyncInterval = 10 * time.Second
)

// resync turns annotation changes into fresh reads. A request is a difference between the
// annotations and those that the last fresh read began with, so one that has to wait is not lost.
type resync struct {
	limiter *rate.Limiter
	// token and foreign are the annotations that the last fresh read began with.
	token   string
	foreign uint64
	// reading is true from the start of a fresh read to its outcome.
	reading bool
	// echo is the token whose outcome is known.
	echo string
}

func newResync(object *cluster.Object) resync {
	echo := object.Annotations[wellknown.AnnotationResynced]
	return resync{limiter: rate.NewLimiter(rate.Every(resyncInterval), resyncBurst), token: echo, echo: echo, foreign: object.Foreign.Digest}
}

// nextStart is when a fresh read that has been asked for may start, or zero if none is waiting.
// A read that is under way is left to finish first, or a stream of requests to a slow spoke would
// never see an outcome.
func (r *resync) nextStart(object *cluster.Object) time.Time {
	token := object.Annotations[wellknown.AnnotationResync]
	if requested := token != "" && token != r.token || object.Foreign.Digest != r.foreign; r.reading || !requested {
		return time.Time{}
	}
	return time.Now().Add(pace.UntilToken(r.limiter))
}

// begin reports whether a fresh read starts now.
func (r *resync) begin(object *cluster.Object) bool {
	if r.nextStart(object).IsZero() || !r.limiter.Allow() {
		return false
	}
	if token := object.Annotations[wellknown.AnnotationResync]; token != "" {
		r.token = token
	}
	r.foreign, r.reading = object.Foreign.Digest, true
	return true
}

func (r *resync) finish() { r.reading, r.echo = false, r.token }
