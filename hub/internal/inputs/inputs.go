// Package inputs reads the other hub objects that a cluster names: the Secret with its credentials,
// or the settings of its install.
//
// The agent's cache knows only the versions of these objects. A body is fetched when its version
// changes, and only what it means is kept.
package inputs

import (
	"cmp"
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
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/timing"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Hub is where inputs are read.
type Hub struct {
	// Client is of the core API group, and asks the API server itself.
	Client rest.Interface
	// CachedVersion returns "" for an object that the cache lacks. watched is false if the cache
	// would not hear of a change to it.
	CachedVersion func(context.Context, schema.GroupVersionKind, types.NamespacedName) (version string, watched bool)
}

// Reader reads the inputs of every cluster.
type Reader struct {
	Hub
	// Endpoint is what a kubeconfig may say.
	Endpoint remote.Options
	// Grace is how long the hub may fail to give an input before the cluster's state says so.
	Grace time.Duration
}

// Access is how to reach a cluster, or why not. It is zero while the hub has not told either.
type Access struct {
	Endpoint *remote.Endpoint
	// Condition says why there is no Endpoint.
	Condition observe.Condition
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
	// failingSince is when the hub began to fail, or zero.
	failingSince time.Time
}

// subject is all that an Access depends on, other than the content of the input.
type subject struct {
	input                   cluster.Input
	installing              bool
	urlOverride, ipOverride string
	url, authorities        string
}

func subjectOf(c *cluster.Cluster) subject {
	s := subject{input: c.Input, installing: c.Undialled.State == report.Installing, urlOverride: c.URLOverride, ipOverride: c.IPOverride}
	if c.Address != nil {
		s.url, s.authorities = c.Address.URL, c.Address.Authorities
	}
	return s
}

// Demand is how fresh an Access has to be.
type Demand int

// The demands.
const (
	IfChanged Demand = iota // The hub is asked only if the input may have changed.
	Fresh                   // The hub is asked.
	Forced                  // The hub is asked, and its failure gets no grace.
)

// loaded is the result of one live read. Its version is empty if there was no object.
type loaded struct {
	Access
	version string
	// poll is true if no watch would tell of a change.
	poll bool
}

// Resolve brings the memory up to date, and returns its Access. When the hub fails, the last Access stands.
func (r *Reader) Resolve(ctx context.Context, c *cluster.Cluster, m *Memory, demand Demand) Access {
	wanted := subjectOf(c)
	if c.Undialled.State != "" && (!wanted.installing || c.Input.Name == "") {
		*m = Memory{}
		return Access{Condition: c.Undialled}
	}
	if m.subject.installing != wanted.installing {
		*m = Memory{}
	}
	version, watched := r.CachedVersion(ctx, c.Input.Kind, types.NamespacedName{Namespace: c.Name.Namespace, Name: c.Input.Name})
	if demand == IfChanged && m.subject == wanted && m.version == version && (m.RetryAt.IsZero() || time.Now().Before(m.RetryAt)) {
		return m.Access
	}

	load := r.loadCredentials
	if wanted.installing {
		load = r.loadInstall
	}
	started := time.Now()
	request, cancel := context.WithTimeout(ctx, pace.HubTimeout)
	defer cancel()
	result, err := load(request, c)
	m.subject, m.version, m.RetryAt = wanted, result.version, time.Time{}
	if err != nil || result.poll || !watched {
		m.retries++
		m.version, m.RetryAt = version, time.Now().Add(timing.Backoff(m.retries, pace.MaxHubBackoff))
	} else {
		m.retries = 0
	}
	if err == nil {
		m.Access, m.failingSince = result.Access, time.Time{}
	} else if ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot read from the hub; will retry")
		r.endure(c, m, started, demand)
	}
	return m.Access
}

// endure takes in a failure of the hub. With no earlier Access to go on, the cluster is not being
// read, and after the grace its state has to say so.
func (r *Reader) endure(c *cluster.Cluster, m *Memory, started time.Time, demand Demand) {
	if m.Access != (Access{}) {
		return
	}
	m.failingSince = timing.Earliest(m.failingSince, started)
	if counts := m.failingSince.Add(r.Grace); demand != Forced && time.Now().Before(counts) {
		m.RetryAt = timing.Earliest(m.RetryAt, counts)
		return
	}
	m.Access.Condition = cmp.Or(c.Undialled, observe.Condition{State: report.Stale, Reason: "SecretUnavailable",
		Message: "The hub's API server fails to give the agent Secret " + c.Input.Name + ", so the cluster is not read. The agent's log has the error."})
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
		err = r.Client.Get().Namespace(c.Name.Namespace).Resource("secrets").Name(c.Input.Name).Do(ctx).Into(secret)
	}
	if err != nil {
		return nil, fmt.Errorf("getting Secret %.253q: %w", c.Input.Name, err)
	}
	return secret, nil
}
