package controller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/target"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/spoke"
)

const (
	// hubTimeout is longer than the 10 s that an admission webhook has by default.
	hubTimeout = 15 * time.Second
	// maxHubBackoff bounds the wait for a hub that is down or busy.
	maxHubBackoff = 30 * time.Second
)

// inputs reads the other hub objects that a ClusterDeployment names. The cache knows only their
// versions; a body is fetched when its version changes, and only what it means is kept.
type inputs struct {
	cache cache.Cache
	live  client.Reader
	raw   rest.Interface

	// watchAssisted fails until the hub has the AgentClusterInstall CRD, which may be never.
	watchAssisted   func(context.Context) error
	mu              sync.Mutex
	assistedWatched atomic.Bool
}

// fetched is what an object meant when it was last read.
type fetched[T any] struct {
	value T
	known bool
	// subject is all that the value depends on, other than the object's content.
	subject string
	version string
	// retryAt is set when no watch would tell of a change, as after an error.
	retryAt time.Time
	retries int
}

// loaded is the result of one live read. Its version is empty if there was no object.
type loaded[T any] struct {
	value   T
	version string
	poll    bool
}

// refresh loads the object if it may have changed. When the hub fails, the last value stands.
func (f *fetched[T]) refresh(ctx context.Context, subject, cachedVersion string, force bool, again *wakeUp, load func(context.Context) (loaded[T], error)) T {
	polling := !f.retryAt.IsZero()
	if force || f.subject != subject || f.version != cachedVersion || polling && !time.Now().Before(f.retryAt) {
		ctx, cancel := context.WithTimeout(ctx, hubTimeout)
		defer cancel()
		result, err := load(ctx)
		f.subject, f.version, f.retryAt = subject, result.version, time.Time{}
		if err == nil {
			f.value, f.known = result.value, true
		} else if !errors.Is(err, context.Canceled) {
			log.FromContext(ctx).Error(err, "Cannot read from the hub; will retry")
		}
		if err != nil || result.poll {
			f.retries++
			f.version, f.retryAt = cachedVersion, time.Now().Add(pace.Backoff(f.retries, maxHubBackoff))
		} else {
			f.retries = 0
		}
	}
	if !f.retryAt.IsZero() {
		again.after(time.Until(f.retryAt))
	}
	return f.value
}

// cachedVersion is "" for an object that the cache lacks. It never waits for a watch that cannot start.
func (in *inputs) cachedVersion(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey) (version string, watched bool) {
	object := metadataOf(kind)
	informer, err := in.cache.GetInformer(ctx, object, dontWaitForSync)
	if err != nil || !informer.HasSynced() {
		return "", false
	}
	if in.cache.Get(ctx, key, object) != nil {
		return "", true
	}
	return object.ResourceVersion, true
}

func (in *inputs) secret(ctx context.Context, key client.ObjectKey) (*corev1.Secret, error) {
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return nil, apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	secret := &corev1.Secret{}
	if err := in.live.Get(ctx, key, secret); err != nil {
		return nil, fmt.Errorf("getting Secret %s: %w", key.Name, err)
	}
	return secret, nil
}

// target is zero until the hub has answered once.
func (in *inputs) target(ctx context.Context, last *fetched[target.Target], cd *hivev1.ClusterDeployment, options spoke.EndpointOptions, force bool, again *wakeUp) target.Target {
	key := client.ObjectKey{Namespace: cd.Namespace, Name: target.KubeconfigSecret(cd)}
	version, _ := in.cachedVersion(ctx, secretKind, key)
	subject := key.Name + " " + options.URLOverride + " " + options.IPOverride
	return last.refresh(ctx, subject, version, force, again, func(ctx context.Context) (loaded[target.Target], error) {
		switch secret, err := in.secret(ctx, key); {
		case apierrors.IsNotFound(err):
			return loaded[target.Target]{value: target.SecretMissing(key.Name)}, nil
		case apierrors.IsForbidden(err):
			return loaded[target.Target]{value: target.SecretForbidden(key.Name), poll: true}, nil
		case err != nil:
			return loaded[target.Target]{}, err
		default:
			return loaded[target.Target]{value: target.FromSecret(secret, options), version: secret.ResourceVersion}, nil
		}
	})
}

// installPlan has a decision, or a sentence on why there is none, or neither if the cluster names no settings.
type installPlan struct {
	etcd    *etcd.Status
	problem string
}

func (in *inputs) installPlan(ctx context.Context, last *fetched[installPlan], cd *hivev1.ClusterDeployment, force bool, again *wakeUp) installPlan {
	kind, key := secretKind, client.ObjectKey{Namespace: cd.Namespace, Name: target.InstallConfigSecret(cd)}
	read := in.readInstallConfig
	if key.Name == "" {
		kind, key.Name, read = target.AgentClusterInstall, target.AssistedInstall(cd), in.readAssistedInstall
	}
	if key.Name == "" {
		*last = fetched[installPlan]{known: true}
		return last.value
	}
	version, watched := "", false
	if kind == secretKind || in.ensureAssistedWatch(ctx) {
		version, watched = in.cachedVersion(ctx, kind, key)
	}
	subject := fmt.Sprintf("%s %.253q", kind.Kind, key.Name)
	return last.refresh(ctx, subject, version, force, again, func(ctx context.Context) (loaded[installPlan], error) {
		settings, err := read(ctx, key)
		result := loaded[installPlan]{version: settings.version, poll: !watched}
		var cause string
		switch {
		case apierrors.IsNotFound(err):
			cause = "it was not found"
		case apierrors.IsForbidden(err):
			cause, result.poll = "the agent is forbidden to read it", true
		case err != nil:
			return result, err
		case settings.invalid != nil:
			cause = settings.invalid.Error()
		default:
			result.value.etcd = new(etcd.DecideInstall(settings.install))
			return result, nil
		}
		result.value.problem = fmt.Sprintf(" The etcd strategy cannot be read from the install-config in %s: %s.", subject, cause)
		return result, nil
	})
}

type installSettings struct {
	install etcd.Install
	invalid error
	version string
}

func (in *inputs) readInstallConfig(ctx context.Context, key client.ObjectKey) (installSettings, error) {
	secret, err := in.secret(ctx, key)
	if err != nil {
		return installSettings{}, err
	}
	install, invalid := target.InstallFromSecret(secret)
	return installSettings{install, invalid, secret.ResourceVersion}, nil
}

func (in *inputs) readAssistedInstall(ctx context.Context, key client.ObjectKey) (installSettings, error) {
	kind := target.AgentClusterInstall
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return installSettings{}, apierrors.NewNotFound(schema.GroupResource{Group: kind.Group}, key.Name)
	}
	data, err := in.raw.Get().AbsPath("/apis", kind.Group, kind.Version).
		Namespace(key.Namespace).Resource("agentclusterinstalls").Name(key.Name).DoRaw(ctx)
	var object metav1.PartialObjectMetadata
	if err == nil {
		err = json.Unmarshal(data, &object)
	}
	if err != nil {
		return installSettings{}, fmt.Errorf("getting %s %s: %w", kind.Kind, key.Name, err)
	}
	install, invalid := target.InstallFromAssisted(data)
	return installSettings{install, invalid, object.ResourceVersion}, nil
}

func (in *inputs) ensureAssistedWatch(ctx context.Context) bool {
	// Trying costs a discovery request, so nobody waits for another's attempt; they poll instead.
	if !in.assistedWatched.Load() && in.mu.TryLock() {
		defer in.mu.Unlock()
		in.assistedWatched.Store(in.assistedWatched.Load() || in.watchAssisted(ctx) == nil)
	}
	return in.assistedWatched.Load()
}
