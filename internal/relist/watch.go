package relist

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

const (
	// watchTimeout is how long the server is asked to keep each watch open.
	watchTimeout = 30 * time.Second
	// margin is how late the server may be in opening or ending a watch.
	margin = 15 * time.Second
	// clockSlack allows for the server's clock running faster than this one.
	clockSlack = time.Second
)

var (
	errCutShort = errors.New("the watch ended before its timeout")
	errSilent   = errors.New("the server did not answer in time")
	errForced   = errors.New("the cache is suspected to be out of date")
)

// expired is the one error on which an informer lists again without a complaint.
func expired(cause error) *apierrors.StatusError { return apierrors.NewResourceExpired(cause.Error()) }

// watch gives the informer one stream, which is fed by one short watch after another. The stream
// always ends in an error, so the informer itself never resumes a watch.
func (l *listWatch) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, stop := context.WithCancel(ctx)
	s := &stream{listWatch: l, options: options, events: make(chan watch.Event), stop: stop}
	s.listing = ptr.Deref(options.SendInitialEvents, false)
	if s.listing {
		s.options.ResourceVersion = "" // This asks for the latest state.
	}
	first, err := s.open(ctx)
	if err != nil {
		defer stop()
		if isOutage(err) {
			return nil, s.giveUp(ctx, err)
		}
		return nil, err
	}
	go s.run(ctx, first)
	return s, nil
}

// stream is the watch.Interface that the informer reads.
type stream struct {
	*listWatch
	// options are those of the next request.
	options metav1.ListOptions
	// listing is true while the server streams the objects that exist, in client-go's watch-list mode.
	listing bool
	events  chan watch.Event
	stop    context.CancelFunc
}

func (s *stream) ResultChan() <-chan watch.Event { return s.events }

func (s *stream) Stop() { s.stop() }

// request is one watch on the server.
type request struct {
	watch.Interface
	cancel context.CancelFunc
	began  time.Time
}

func (s *stream) open(ctx context.Context) (*request, error) {
	// A large list needs the informer's own, long timeout.
	if !s.listing {
		s.options.TimeoutSeconds = new(int64(watchTimeout.Seconds()))
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &request{cancel: cancel, began: time.Now()}
	late := time.AfterFunc(margin, cancel)
	var err error
	r.Interface, err = s.source.WatchWithContext(ctx, s.options)
	if !late.Stop() {
		if err == nil {
			r.Stop()
		}
		err = errSilent
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return r, nil
}

func (s *stream) run(ctx context.Context, r *request) {
	defer close(s.events)
	var err error
	if s.listing {
		if err = s.forward(ctx, r, nil); err == nil {
			r, err = s.open(ctx)
		}
	}
	for forced := s.group.nextForced(); err == nil; {
		if err = s.forward(ctx, r, forced); err == nil {
			r, err = s.open(ctx)
		}
	}
	if ctx.Err() == nil {
		s.send(ctx, watch.Event{Type: watch.Error, Object: &s.giveUp(ctx, err).ErrStatus})
	}
}

// forward passes on the events of one request. It returns nil if the next may resume from there:
// at the end of a streamed list, or when the watch has run to its timeout.
func (s *stream) forward(ctx context.Context, r *request, forced <-chan struct{}) error {
	defer r.cancel()
	defer r.Stop()
	overdue := time.NewTimer(watchTimeout + margin - time.Since(r.began))
	defer overdue.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-forced:
			return errForced
		case <-overdue.C:
			return errSilent
		case event, open := <-r.ResultChan():
			switch age := time.Since(r.began); {
			case open:
			case s.listing || age < watchTimeout-clockSlack:
				return errCutShort
			case age > watchTimeout+margin: // This process was frozen, and cannot tell when the watch ended.
				return errSilent
			default:
				return nil
			}
			if event.Type == watch.Error {
				return apierrors.FromObject(event.Object)
			}
			object, err := meta.Accessor(event.Object)
			if err != nil {
				return err
			}
			// The informer may change the object once it has it.
			s.options.ResourceVersion = object.GetResourceVersion()
			endsList := event.Type == watch.Bookmark && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
			s.send(ctx, event)
			if s.listing && endsList {
				s.listing, s.options.SendInitialEvents, s.options.ResourceVersionMatch = false, nil, ""
				s.outageLogged.Store(false)
				return nil
			}
			if s.listing {
				overdue.Reset(watchTimeout + margin)
			}
		}
	}
}

func (s *stream) send(ctx context.Context, event watch.Event) {
	select {
	case s.events <- event:
	case <-ctx.Done():
	}
}

// giveUp returns the error with which the stream ends.
func (s *stream) giveUp(ctx context.Context, cause error) *apierrors.StatusError {
	switch {
	case ctx.Err() != nil:
	case !s.listing:
		klog.FromContext(ctx).Info("Listing afresh, since the watch cannot be trusted", "type", s.kind, "cause", cause.Error())
	case isOutage(cause):
		s.pause(ctx, cause) // The informer starts the next streamed list at once.
	default:
		return apierrors.NewInternalError(cause) // The informer falls back to a plain list.
	}
	return expired(cause)
}
