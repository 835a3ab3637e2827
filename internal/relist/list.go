package relist

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

const (
	// retryInterval, with up to as much jitter, spaces the tries to list during an outage. They are
	// made here, because an informer's own back-off grows to a minute.
	retryInterval = 2 * time.Second
	// listTimeout is the API server's own limit for a request.
	listTimeout = time.Minute
)

// listWatch stands between one informer and its source.
type listWatch struct {
	source cache.ListerWatcherWithContext
	kind   string
	group  *Group
	// outageLogged keeps an outage to one line in the log, until a list succeeds.
	outageLogged atomic.Bool
}

// list reads the latest state, whatever version the informer asks for, and waits out an outage.
func (l *listWatch) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	options.ResourceVersion, options.ResourceVersionMatch = "", ""
	for {
		try, cancel := context.WithTimeout(ctx, listTimeout)
		list, err := l.source.ListWithContext(try, options)
		cancel()
		if err == nil {
			l.outageLogged.Store(false)
			return list, nil
		}
		// A later page is not tried again, since it could come from another history than the first.
		passing := isOutage(err) || apierrors.IsInternalError(err)
		if !passing || options.Continue != "" || !l.pause(ctx, err) {
			return nil, err
		}
	}
}

// pause waits before the next try to list. It returns false if the context ends.
func (l *listWatch) pause(ctx context.Context, cause error) bool {
	if ctx.Err() == nil && !l.outageLogged.Swap(true) {
		klog.FromContext(ctx).Error(cause, "Cannot list; trying again until the API server answers", "type", l.kind)
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait.Jitter(retryInterval, 1)):
		return true
	}
}

// isOutage is true if the server is away or busy. Other errors, such as a lack of rights, are the
// informer's to report. That includes status 500, by which a server may decline to stream a list.
func isOutage(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		code := status.Status().Code
		return code == http.StatusTooManyRequests || code > http.StatusInternalServerError
	}
	var transport *url.Error
	return errors.As(err, &transport) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errSilent) || errors.Is(err, errCutShort)
}
