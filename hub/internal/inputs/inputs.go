// Package inputs reads the other hub objects that a cluster names: the Secret with its credentials,
// or the settings of its install.
//
// The agent's cache knows only the versions of these objects. A body is fetched when its version
// changes, and only what it means is kept.
package inputs

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/spoke"
)

// Reader reads the inputs of every cluster.
type Reader struct {
	// Hub is a client of the core API group that asks the API server itself.
	Hub rest.Interface
	// CachedVersion returns "" for an object that the cache lacks. watched is false if the cache
	// would not hear of a change to it.
	CachedVersion func(context.Context, schema.GroupVersionKind, types.NamespacedName) (version string, watched bool)
	// Endpoint is what a kubeconfig may say.
	Endpoint spoke.EndpointOptions
}

// Access is how to reach a cluster, or why not. It is zero while the hub has not told either.
type Access struct {
	Endpoint *spoke.Endpoint
	// Condition says why there is no Endpoint.
	Condition spoke.Condition
	// Install is the etcd decision for a cluster that is installing, if its settings could be read.
	Install *etcd.Status
}

// Memory is what one cluster's input meant when it was last read.
type Memory struct {
	Access Access
	// RetryAt is when to read it again although no watch has told of a change, or zero.
	RetryAt time.Time

	subject subject
	version string
	retries int
}

// subject is all that an Access depends on, other than the content of the input.
type subject struct {
	input                   cluster.Input
	installing              bool
	urlOverride, ipOverride string
}

// loaded is the result of one live read. Its version is empty if there was no object.
type loaded struct {
	Access
	version string
	// poll is true if no watch would tell of a change.
	poll bool
}

// Resolve brings the memory up to date, and returns its Access. It asks the hub only if the input
// may have changed, or if force is set. When the hub fails, the last Access stands.
func (r *Reader) Resolve(ctx context.Context, c *cluster.Cluster, m *Memory, force bool) Access {
	installing := c.Undialled.State == report.Installing
	if c.Undialled.State != "" && (!installing || c.Input.Name == "") {
		*m = Memory{}
		return Access{Condition: c.Undialled}
	}
	if m.subject.installing != installing {
		*m = Memory{}
	}
	key := types.NamespacedName{Namespace: c.Key.Namespace, Name: c.Input.Name}
	wanted := subject{c.Input, installing, c.URLOverride, c.IPOverride}
	version, watched := r.CachedVersion(ctx, c.Input.Kind, key)
	if !force && m.subject == wanted && m.version == version && (m.RetryAt.IsZero() || time.Now().Before(m.RetryAt)) {
		return m.Access
	}

	load := r.loadCredentials
	if installing {
		load = r.loadInstall
	}
	request, cancel := context.WithTimeout(ctx, pace.HubTimeout)
	defer cancel()
	result, err := load(request, c)
	m.subject, m.version, m.RetryAt = wanted, result.version, time.Time{}
	if err == nil {
		m.Access = result.Access
	} else if ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot read from the hub; will retry")
	}
	if err != nil || result.poll || !watched {
		m.retries++
		m.version, m.RetryAt = version, time.Now().Add(pace.Backoff(m.retries, pace.MaxHubBackoff))
	} else {
		m.retries = 0
	}
	return m.Access
}

// checkName answers for a name that no object can have, and that a client would refuse to send.
func checkName(input cluster.Input) error {
	if len(validation.IsDNS1123Subdomain(input.Name)) > 0 {
		return apierrors.NewNotFound(schema.GroupResource{Group: input.Kind.Group}, input.Name)
	}
	return nil
}

func (r *Reader) secret(ctx context.Context, c *cluster.Cluster) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := checkName(c.Input)
	if err == nil {
		err = r.Hub.Get().Namespace(c.Key.Namespace).Resource("secrets").Name(c.Input.Name).Do(ctx).Into(secret)
	}
	if err != nil {
		return nil, fmt.Errorf("getting Secret %.253q: %w", c.Input.Name, err)
	}
	return secret, nil
}
