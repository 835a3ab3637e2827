package controller

import (
	"context"
	"errors"
	"fmt"

	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// Add gives an Agent to a manager whose cache was built from CacheOptions. rivals may be nil.
func Add(ctx context.Context, mgr manager.Manager, rivals func(context.Context) []lease.Lease, options Options) (*Agent, error) {
	core, err := coreclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, fmt.Errorf("creating a client: %w", err)
	}
	w := &watches{informers: mgr.GetCache()}
	w.Agent, err = New(Clients{
		Cache: mgr.GetCache(), Hub: mgr.GetAPIReader(), Patcher: mgr.GetClient(), Recorder: mgr.GetEventRecorder(name),
		Inputs: inputs.Hub{Client: core.RESTClient(), CachedVersion: w.cachedVersion},
		Rivals: rivals,
		Dial:   func(ctx context.Context, to *remote.Endpoint) (*remote.Conn, *remote.Failure) { return to.Dial(ctx) },
	}, options)
	if err != nil {
		return nil, err
	}
	if err := w.start(ctx); err != nil {
		return nil, fmt.Errorf("watching the hub: %w", err)
	}
	return w.Agent, errors.Join(mgr.Add(w.Agent), mgr.AddReadyzCheck("cache", w.ready))
}
