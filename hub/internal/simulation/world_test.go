package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/hub/watchdog"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/report"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// world is a hub with its watchdog, its spokes and its agents. One lock guards all of it.
type world struct {
	t       *testing.T
	ctx     context.Context
	seed    uint64
	born    time.Time
	running sync.WaitGroup

	mu        sync.Mutex
	hub       hub
	clusters  []*cluster
	endpoints map[*remote.Endpoint]*spoke
	processes []*process
	started   int
	model     model
	// story is what has happened, for a test that fails.
	story []string
}

// simulate runs a test in a new world, under the eye of the model.
func simulate(t *testing.T, seed uint64, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		w := &world{t: t, ctx: ctx, seed: seed, born: time.Now(), endpoints: map[*remote.Endpoint]*spoke{}}
		w.hub = hub{objects: map[types.NamespacedName]*object{}, secrets: map[string]secret{}, leases: map[string]*coordinationv1.Lease{}}
		w.model = newModel(w)
		defer func() {
			for _, p := range slices.Clone(w.processes) {
				p.kill()
			}
			cancel()
			w.running.Wait()
			// Timers that are still set would otherwise count as a deadlock.
			time.Sleep(time.Minute)
			if t.Failed() {
				t.Log("\n" + strings.Join(w.story, "\n"))
			}
		}()
		w.running.Go(func() {
			_ = watchdog.Watch(ctx, leaseClient{w}, metadataClient{world: w}, watchdog.Options{StaleAfter: staleAfter, WriteQPS: 20}) // It ends only with ctx.
		})
		w.running.Go(func() {
			for sleep(ctx, 2*time.Second) {
				w.do(w.model.check)
			}
		})
		test(w)
	})
}

func (w *world) do(locked func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	locked()
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// logf needs the lock.
func (w *world) logf(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf("%9.3f ", time.Since(w.born).Seconds())+fmt.Sprintf(format, args...))
}

// latency depends on the seed, the time and the request, and not on the order in which goroutines ask.
// Hardly any two things then happen at the same instant, so a seed replays.
func (w *world) latency(request string) time.Duration {
	digest := fnv.New64a()
	fmt.Fprint(digest, request, time.Now().UnixNano(), w.seed)
	return time.Millisecond + time.Duration(digest.Sum64()%uint64(40*time.Millisecond))
}

// sleep reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (w *world) get(key types.NamespacedName) (stored *object) {
	w.do(func() { stored = w.hub.objects[key] })
	return stored
}

func (w *world) changeHub(what string, change func(*hub)) {
	w.do(func() {
		change(&w.hub)
		w.logf("the hub %s", what)
		w.model.noteTruth()
	})
}

func (w *world) patches() (count int) {
	w.do(func() { count = w.hub.patches })
	return count
}

func (w *world) expectEvent(reason string) {
	w.t.Helper()
	var events []string
	w.do(func() { events = w.hub.events })
	if !slices.ContainsFunc(events, func(event string) bool { return strings.HasPrefix(event, reason+": ") }) {
		w.t.Fatalf("no %s Event among %q", reason, events)
	}
}

func (w *world) newSpoke(name string) *spoke {
	return &spoke{
		world: w, name: name, history: []truth{{id: "id-of-" + name, version: "4.18.1", zone: "us-east-1a"}},
		faults: map[*resource]fault{}, once: map[*resource]fault{}, wires: map[*wire]bool{}, watches: map[*watch]bool{},
		lists: map[*resource]int{},
	}
}

// cluster is a spoke with its objects on the hub.
type cluster struct {
	*spoke
	// managed is the zero value for a cluster with no ManagedCluster.
	key, managed types.NamespacedName
	// leadsTo is the spoke for which its Secret has credentials.
	leadsTo *spoke
	asleep  bool
}

// add makes a healthy cluster. Its control plane is in one zone, so it gets a pin.
func (w *world) add(name string, managed bool) *cluster {
	c := &cluster{spoke: w.newSpoke(name), key: types.NamespacedName{Namespace: "of-" + name, Name: name}}
	if managed {
		c.key.Namespace, c.managed.Name = name, name
	}
	c.setSecret(c.spoke)
	w.do(func() {
		w.clusters = append(w.clusters, c)
		if w.store(c.key, c.manifest); managed {
			w.store(c.managed, func(*object) {})
		}
		w.model.noteTruth()
	})
	return c
}

// manifest makes the ClusterDeployment what its author wrote.
func (c *cluster) manifest(o *object) {
	o.Labels, o.Annotations = map[string]string{"fleet": "ours"}, map[string]string{}
	o.Spec = fmt.Appendf(nil, `{"installed":true,"clusterMetadata":{"clusterID":"id-of-%s","adminKubeconfigSecretRef":{"name":"admin"}}}`, c.name)
}

func (c *cluster) keys() []types.NamespacedName {
	if c.managed.Name == "" {
		return []types.NamespacedName{c.key}
	}
	return []types.NamespacedName{c.key, c.managed}
}

// setSecret stores new credentials for a spoke.
func (c *cluster) setSecret(to *spoke) {
	c.do(func() {
		c.hub.version++
		kubeconfig := fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Config","current-context":"c","contexts":[{"name":"c","context":{"cluster":"c","user":"u"}}],
			"clusters":[{"name":"c","cluster":{"server":"https://%s"}}],"users":[{"name":"u","user":{"token":"%d"}}]}`, to.name, c.hub.version)
		endpoint, err := remote.ParseKubeconfig(kubeconfig, remote.Options{})
		c.must(err)
		c.endpoints[endpoint], c.leadsTo = to, to
		c.hub.secrets[c.key.Namespace] = secret{version: c.hub.version, data: map[string][]byte{"kubeconfig": kubeconfig}}
		c.logf("the Secret of %s leads to %s", c.name, to.name)
		c.model.noteRedial(c)
		c.announce(c.key)
	})
}

// edit is another writer's change to the ClusterDeployment.
func (c *cluster) edit(what string, change func(*object)) {
	c.do(func() {
		if before := c.hub.objects[c.key]; before != nil {
			if what != "" {
				c.logf("someone %s on %s", what, c.name)
			}
			c.model.noteEdit(c, before, c.store(c.key, change))
		}
	})
}

func (c *cluster) annotate(key, value string) {
	c.edit("sets "+key+"="+value, func(o *object) { o.Annotations[key] = value })
}

// resync returns the token.
func (c *cluster) resync() string {
	token := fmt.Sprint(time.Now().UnixNano())
	c.annotate("spokewatch.io/resync", token)
	return token
}

func (c *cluster) setAsleep(asleep bool) {
	state := map[bool]string{true: "Hibernating", false: "Running"}[asleep]
	c.edit("sets the power state to "+state, func(o *object) { c.asleep, o.Status = asleep, fmt.Appendf(nil, `{"powerState":%q}`, state) })
}

// replace is kubectl replace.
func (c *cluster) replace() { c.edit("replaces the object", c.manifest) }

// recreate is kubectl replace --force, with a gap.
func (c *cluster) recreate(gap time.Duration) {
	var before *object
	c.do(func() {
		before = c.hub.objects[c.key]
		delete(c.hub.objects, c.key)
		c.logf("someone deletes %s", c.name)
		c.model.noteEdit(c, before, &object{})
		c.announce(c.key)
	})
	time.Sleep(gap)
	c.do(func() {
		c.asleep = false
		c.logf("someone creates %s", c.name)
		c.model.noteEdit(c, &object{}, c.store(c.key, c.manifest))
	})
}

type labels = map[string]string

// expect demands these labels on each of the cluster's objects. An empty value is an absent label.
func (c *cluster) expect(want labels) {
	c.t.Helper()
	for _, key := range c.keys() {
		c.expectOn(key, want)
	}
}

func (c *cluster) expectOn(key types.NamespacedName, want labels) {
	c.t.Helper()
	synctest.Wait()
	got := c.get(key).Labels
	for _, label := range slices.Sorted(maps.Keys(want)) {
		if got[label] != want[label] {
			c.t.Fatalf("%s has %s=%q, want %q\n%s", key, label, got[label], want[label], c.get(c.key).Annotations[reportKey])
		}
	}
}

func (c *cluster) report() (parsed report.Report) {
	c.t.Helper()
	c.must(json.Unmarshal([]byte(c.get(c.key).Annotations[reportKey]), &parsed))
	return parsed
}

// open and closed are the labels of a healthy cluster, and those of one that nobody vouches for.
var (
	open   = labels{stateLabel: "current", upgradeReady: "true", patchReady: "true", replaceReady: "true", upgradeable: "true", safeToScale: "true"}
	closed = labels{upgradeReady: "unknown", patchReady: "unknown", replaceReady: "unknown"}
)
