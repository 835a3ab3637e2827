package controller

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/spokewatch/spokewatch/hub/internal/census"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/internal/relist"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "c",
"contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
"clusters": [{"name": "c", "cluster": {"server": "https://spoke.invalid"}}], "users": [{"name": "u", "user": {"token": "t"}}]}`

// The two objects of the cluster that most tests have.
var (
	deployment = types.NamespacedName{Namespace: "x", Name: "x"}
	managed    = types.NamespacedName{Name: "x"}
)

func installed(s *stored) {
	s.Spec = json.RawMessage(`{"installed": true, "clusterMetadata": {"adminKubeconfigSecretRef": {"name": "admin"}}}`)
}

func imported(s *stored) {
	s.Spec = json.RawMessage(`{"managedClusterClientConfigs": [{"url": "https://spoke.invalid"}]}`)
}

func annotate(key, value string) func(*stored) {
	return func(s *stored) { s.Annotations[key] = value }
}

// fakeSpoke is what every cluster holds, and how it fails.
type fakeSpoke struct {
	id, zone, blocker string
	// failure ends each connection, unless its State is empty. hung makes each one silent.
	failure observe.Condition
	hung    bool
}

var refused = observe.Condition{State: report.Unreachable, Reason: "ConnectionRefused", Transient: true}

// world is a hub, its spokes and its agents. Use it inside synctest.Test.
type world struct {
	t      *testing.T
	hub    *fakeHub
	events *events.FakeRecorder

	mu    sync.Mutex
	spoke fakeSpoke
	dials int
	// held, unless it is nil, keeps the workers from their next reconcile until it is closed.
	held   chan struct{}
	queues []workqueue.TypedDelayingInterface[types.NamespacedName]
}

func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, events: events.NewFakeRecorder(1000), spoke: fakeSpoke{id: "one", zone: "a"}}
		w.hub = &fakeHub{
			objects: map[types.NamespacedName]stored{}, changed: w.notify,
			secret: map[string][]byte{"kubeconfig": []byte(kubeconfig)}, secretCode: http.StatusOK,
		}
		test(w)
	})
}

func (w *world) notify(key types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if key.Namespace == "" {
		key = pairing.ClusterDeploymentOf(key.Name)
	}
	for _, queue := range w.queues {
		queue.Add(key)
	}
}

func (w *world) change(edit func(*fakeSpoke)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit(&w.spoke)
}

// holdWorkers makes every agent too busy to reconcile, until resume is called.
func (w *world) holdWorkers() (resume func()) {
	held := make(chan struct{})
	w.change(func(*fakeSpoke) { w.held = held })
	return func() { close(held) }
}

func (w *world) awaitTurn() {
	var held chan struct{}
	if w.change(func(*fakeSpoke) { held = w.held }); held != nil {
		<-held
	}
}

// follow stands in for observe.Follow, and looks at the fake spoke once a second.
func (w *world) follow(ctx context.Context, _ *observe.Endpoint, options observe.FollowOptions) observe.Condition {
	w.change(func(*fakeSpoke) { w.dials++ })
	for last := (fakeSpoke{}); ; {
		var now fakeSpoke
		w.change(func(s *fakeSpoke) { now = *s })
		switch {
		case now.failure.State != "":
			return now.failure
		case !now.hung:
			if options.Proven(time.Now()); now != last {
				options.Publish(now.snapshot())
			}
			last = now
		}
		select {
		case <-ctx.Done():
			return refused
		case <-time.After(time.Second):
		}
	}
}

func (s fakeSpoke) snapshot() observe.Snapshot {
	version := &configv1.ClusterVersion{}
	if version.Status.Desired.Version = "4.18.9"; s.blocker != "" {
		version.Status.Conditions = []configv1.ClusterOperatorStatusCondition{{Type: configv1.OperatorUpgradeable, Status: configv1.ConditionFalse, Reason: s.blocker}}
	}
	return observe.Snapshot{
		Condition: observe.Condition{State: report.Current, Reason: "AllSourcesRead"}, ClusterID: &s.id,
		Upgrade: new(upgrade.Decide(version)), Zones: &zone.Cluster{Nodes: slices.Repeat([]zone.Node{{Zone: s.zone, Etcd: true}}, 3)},
	}
}

func mirroring(o *Options) { o.Mirror = true }

func followingManaged(o *Options) { o.Scope.ManagedClusters, o.Secret = true, "reader" }

// start runs an agent at the default limits until stop is called or the test ends.
func (w *world) start(changes ...func(*Options)) (stop func()) {
	scope, _ := lease.ParseScope("", "", "")
	options := Options{
		Scope: scope, Policy: observe.Policy{Grace: 30 * time.Second}, Relist: relist.NewGroup(),
		Writes: publish.Options{QPS: 20, Interval: 15 * time.Second},
	}
	for _, change := range changes {
		change(&options)
	}
	core, err := coreclient.NewForConfig(&rest.Config{Host: "https://hub.invalid", Transport: w.hub, QPS: -1})
	if err != nil {
		w.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(log.IntoContext(w.t.Context(), logr.Discard()))
	queue := workqueue.NewTypedDelayingQueue[types.NamespacedName]()
	r := &reconciler{
		options: options, cache: reader{w.hub, true}, hub: reader{w.hub, false},
		fleet:  fleet.New(ctx, fleet.Options{DialQPS: 100, UnreachableAfter: options.Policy.Grace, Follow: w.follow}),
		writer: publish.NewWriter(w.hub, options.Writes), recorder: w.events, census: census.New(false), metrics: newMetrics(),
		enqueue: func(name types.NamespacedName, _ pace.Lane) { queue.Add(name) },
		inputs: &inputs.Reader{
			Hub: core.RESTClient(), Grace: options.Policy.Grace, Reads: pace.NewSlots(1, time.Second),
			CachedVersion: func(context.Context, schema.GroupVersionKind, types.NamespacedName) (string, bool) { return "1", true },
		},
	}
	r.hasHive.Store(true)
	w.change(func(*fakeSpoke) { w.queues = append(w.queues, queue) })
	for key := range (reader{hub: w.hub}).objects() {
		w.notify(key)
	}
	go func() {
		for name, stopped := queue.Get(); !stopped; name, stopped = queue.Get() {
			w.awaitTurn()
			result, err := r.Reconcile(ctx, reconcile.Request{NamespacedName: name})
			if queue.Done(name); err != nil {
				w.t.Error(err)
			} else if result.RequeueAfter > 0 {
				queue.AddAfter(name, result.RequeueAfter)
			}
		}
	}()
	stop = sync.OnceFunc(func() {
		queue.ShutDown()
		cancel()
		synctest.Wait()
	})
	w.t.Cleanup(stop)
	return stop
}

// after lets time pass, and then checks an object's labels, given as "key=value" without the prefix.
func (w *world) after(wait time.Duration, key types.NamespacedName, want string) {
	w.t.Helper()
	time.Sleep(wait)
	labels := w.object(key).Labels
	for pair := range strings.FieldsSeq(want) {
		if name, value, _ := strings.Cut(pair, "="); labels[wellknown.Prefix+name] != value {
			w.t.Errorf("%s: %s is %q, want %q", key, name, labels[wellknown.Prefix+name], value)
		}
	}
}

func (w *world) object(key types.NamespacedName) stored {
	synctest.Wait()
	return reader{hub: w.hub}.objects()[key]
}

func (w *world) expectReason(key types.NamespacedName, want string) {
	w.t.Helper()
	if got, err := report.Parse(w.object(key).Annotations[wellknown.AnnotationReport]); got.Reason != want {
		w.t.Errorf("the reason is %q (%v), want %q", got.Reason, err, want)
	}
}

// expectEcho checks that the resync with token 1 has been answered.
func (w *world) expectEcho(key types.NamespacedName) {
	w.t.Helper()
	if got := w.object(key).Annotations[wellknown.AnnotationResynced]; got != "1" {
		w.t.Errorf("the echo is %q", got)
	}
}

// writesDuring counts the patches that land in a period.
func (w *world) writesDuring(period time.Duration) (count int) {
	w.hub.with(func() { count = -w.hub.patches })
	time.Sleep(period)
	synctest.Wait()
	w.hub.with(func() { count += w.hub.patches })
	return count
}

// announced counts and discards the Events so far that have this reason.
func (w *world) announced(reason string) (count int) {
	for synctest.Wait(); len(w.events.Events) > 0; {
		if strings.Contains(<-w.events.Events, " "+reason+" ") {
			count++
		}
	}
	return count
}
