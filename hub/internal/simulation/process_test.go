package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agent "github.com/spokewatch/spokewatch/hub"
	"github.com/spokewatch/spokewatch/hub/internal/controller"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/ocm"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// process is one run of an agent that holds its Lease. The world's lock guards it.
type process struct {
	*world
	name    string
	flags   agent.Options
	options controller.Options
	agent   *controller.Agent
	started time.Time
	// stopped is when it was told to end, or zero.
	stopped time.Time
	killed  bool
	cancel  context.CancelFunc
	done    chan struct{}

	cache map[types.NamespacedName]*object
	// decoded has the latest copy of each object that the cache has handed out.
	decoded map[types.NamespacedName]client.Object
	// stuck keeps the cache as it is.
	stuck   bool
	changes chan change
}

type change struct {
	key    types.NamespacedName
	object *object
}

func (p *process) String() string {
	if p == nil {
		return "the watchdog"
	}
	return p.name
}

// start waits until the Lease is free, and returns a process that runs with the default flags but for these changes.
func (w *world) start(changes ...func(*agent.Options)) *process {
	p := &process{world: w, flags: agent.DefaultOptions(), decoded: map[types.NamespacedName]client.Object{}, done: make(chan struct{}), changes: make(chan change, 1<<12)}
	p.flags.MirrorManagedClusters = true
	for _, change := range changes {
		change(&p.flags)
	}
	var err error
	p.options, err = p.flags.Controller()
	w.must(err)
	for free := false; !free; time.Sleep(time.Second) {
		w.do(func() {
			held := w.hub.leases[p.options.Scope.LeaseName()]
			free = !w.hub.silent && (held == nil || !isHeld(held))
		})
	}

	core, err := coreclient.NewForConfigAndClient(&rest.Config{Host: "hub", QPS: -1}, &http.Client{Transport: w})
	w.must(err)
	p.options.Registry = prometheus.NewRegistry()
	p.agent, err = controller.New(controller.Clients{
		Cache: reader{p, true}, Hub: reader{p, false}, Patcher: p, Recorder: p, Rivals: p.rivals, Dial: p.dial,
		Inputs: inputs.Hub{Client: core.RESTClient(), CachedVersion: p.secretVersion},
	}, p.options)
	w.must(err)
	ctx, cancel := context.WithCancel(w.ctx)
	w.do(func() {
		w.started++
		p.name, p.started, p.cancel, p.cache = fmt.Sprint("agent-", w.started), time.Now(), cancel, maps.Clone(w.hub.objects)
		w.processes = append(w.processes, p)
		w.logf("%s starts, accepting %q", p, p.flags.Accept)
		w.model.noteStart(p)
	})
	p.renew(p.name)
	w.running.Go(p.keepLease)
	w.running.Go(p.fillCache)
	w.running.Go(func() {
		defer close(p.done)
		if err := p.agent.Start(ctx); err != nil {
			w.t.Error(err)
		}
	})
	return p
}

func isHeld(l *coordinationv1.Lease) bool {
	return *l.Spec.HolderIdentity != "" && time.Since(l.Spec.RenewTime.Time) < time.Duration(*l.Spec.LeaseDurationSeconds)*time.Second
}

// stop is SIGTERM. The process releases its Lease.
func (p *process) stop() {
	p.do(func() { p.stopped = time.Now(); p.logf("%s is told to stop", p) })
	p.cancel()
	<-p.done
	p.renew("")
	p.do(p.remove)
}

// kill is SIGKILL.
func (p *process) kill() {
	p.do(func() {
		p.killed, p.stopped = true, time.Now()
		p.logf("%s is killed", p)
		p.remove()
	})
	p.cancel()
}

func (p *process) remove() {
	p.processes = slices.DeleteFunc(p.processes, func(other *process) bool { return other == p })
	p.model.noteEnd(p)
}

func (p *process) renew(holder string) {
	unvouched := p.agent.Unvouched()
	p.do(func() {
		if p.killed || p.hub.silent {
			return
		}
		l := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: p.options.Scope.LeaseName()}, Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(p.flags.LeaseDuration.Seconds())),
		}}
		p.options.Scope.Stamp(l, unvouched)
		p.hub.leases[l.Name] = l
	})
}

func (p *process) keepLease() {
	for {
		select {
		case <-time.After(3 * time.Second):
			p.renew(p.name)
		case <-p.done:
			return
		}
	}
}

func (p *process) rivals(context.Context) (held []lease.Lease) {
	p.do(func() {
		for name, l := range p.hub.leases {
			if name != p.options.Scope.LeaseName() && isHeld(l) {
				held = append(held, lease.Parse(l))
			}
		}
	})
	return held
}

// hear needs the lock.
func (p *process) hear(key types.NamespacedName, now *object) { p.changes <- change{key, now} }

// fillCache delivers the hub's changes in order, each a little late.
func (p *process) fillCache() {
	for {
		select {
		case c := <-p.changes:
			if p.reach(p.ctx, "watch") != nil {
				return
			}
			p.do(func() {
				if !p.stuck {
					p.cache[c.key] = c.object
				}
			})
			if c.key.Namespace == "" {
				c.key.Namespace = c.key.Name
			}
			p.agent.Enqueue(c.key, pace.Normal)
		case <-p.done:
			return
		}
	}
}

func (p *process) secretVersion(_ context.Context, _ schema.GroupVersionKind, key types.NamespacedName) (version string, watched bool) {
	p.do(func() { version = fmt.Sprint(p.hub.secrets[key.Namespace].version) })
	return version, true
}

func (p *process) dial(ctx context.Context, endpoint *remote.Endpoint) (*remote.Conn, *remote.Failure) {
	var to *spoke
	p.do(func() {
		// Credentials that a test has written by hand lead to the first cluster.
		to = p.clusters[0].spoke
		for known, s := range p.endpoints {
			if known.Equal(endpoint) {
				to = s
			}
		}
	})
	return to.dial(ctx, p)
}

func (p *process) Patch(ctx context.Context, target client.Object, patch client.Patch, _ ...client.PatchOption) error {
	body, err := patch.Data(target)
	if err != nil {
		return err
	}
	version, err := p.patch(ctx, p, client.ObjectKeyFromObject(target), body)
	target.SetResourceVersion(version)
	return err
}

func (p *process) Eventf(_, _ runtime.Object, _, reason, _, format string, args ...any) {
	p.do(func() { p.hub.events = append(p.hub.events, reason+": "+fmt.Sprintf(format, args...)) })
}

// reader is the hub as a process's cache shows it, or as the API server does.
type reader struct {
	*process
	cached bool
}

func (r reader) objects(ctx context.Context) (all map[types.NamespacedName]*object, err error) {
	if !r.cached {
		err = r.reach(ctx, "read")
	}
	r.do(func() {
		if all = maps.Clone(r.hub.objects); r.cached {
			all = maps.Clone(r.cache)
		} else if r.hub.throttlesLists {
			err = apierrors.NewTooManyRequests("try again later", 1)
		}
	})
	return all, err
}

func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	all, err := r.objects(ctx)
	if all[key] == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	r.do(func() {
		if known := r.decoded[key]; known == nil || known.GetResourceVersion() != all[key].ResourceVersion {
			err, r.decoded[key] = errors.Join(err, recode(all[key], into)), into
		}
		switch into := into.(type) {
		case *hive.Deployment:
			*into = *r.decoded[key].(*hive.Deployment).Trim(r.options.Scope, r.options.Secret)
		case *ocm.ManagedCluster:
			*into = *r.decoded[key].(*ocm.ManagedCluster).Trim(r.options.Scope, r.options.Secret)
		}
	})
	return err
}

func (r reader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	wanted := (&client.ListOptions{}).ApplyOptions(options)
	_, deployments := into.(*hive.DeploymentList)
	all, err := r.objects(ctx)
	var items []*object
	for key, stored := range all {
		named := wanted.FieldSelector == nil || wanted.FieldSelector.String() == "metadata.name="+key.Name
		if stored != nil && named && (wanted.Namespace == "" || key.Namespace == wanted.Namespace) && deployments == (key.Namespace != "") {
			items = append(items, stored)
		}
	}
	return errors.Join(err, recode(map[string][]*object{"items": items}, into))
}

func recode(from, into any) error {
	data, err := json.Marshal(from)
	return errors.Join(err, json.Unmarshal(data, into))
}
