package controller

import (
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"golang.org/x/time/rate"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	resyncBurst    = 3
	resyncInterval = 10 * time.Second
)

// resync turns annotation changes into forced reads. A request is a difference between the
// annotations and what was last read for, so one that has to wait is not lost.
type resync struct {
	limiter *rate.Limiter
	// token and others are the annotations that the last forced read began with.
	token, others string
	// reading is true from the start of a forced read to its outcome.
	reading bool
	// echo is the token whose outcome is known.
	echo string
}

func newResync(cd *hivev1.ClusterDeployment) resync {
	echo := cd.Annotations[wellknown.AnnotationResynced]
	return resync{limiter: rate.NewLimiter(rate.Every(resyncInterval), resyncBurst), token: echo, echo: echo, others: cd.Annotations[othersDigestKey]}
}

func (r *resync) requested(cd *hivev1.ClusterDeployment) bool {
	token := cd.Annotations[wellknown.AnnotationResync]
	return token != "" && token != r.token || cd.Annotations[othersDigestKey] != r.others
}

// begin reports whether a forced read must start now. One that is under way is left to finish, or
// a stream of requests to a slow spoke would never see an outcome.
func (r *resync) begin(cd *hivev1.ClusterDeployment, again *wakeUp) bool {
	if r.reading || !r.requested(cd) {
		return false
	}
	if !r.limiter.Allow() {
		again.after(pace.UntilToken(r.limiter))
		return false
	}
	if token := cd.Annotations[wellknown.AnnotationResync]; token != "" {
		r.token = token
	}
	r.others, r.reading = cd.Annotations[othersDigestKey], true
	return true
}

func (r *resync) finish(cd *hivev1.ClusterDeployment, again *wakeUp) {
	r.reading, r.echo = false, r.token
	if r.requested(cd) {
		again.after(0)
	}
}
