package observe

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// A fake spoke knows each collection by the last part of its path.
const (
	versions        = "clusterversions"
	nodes           = "nodes"
	etcds           = "etcds"
	infrastructures = "infrastructures"
	namespaces      = "namespaces"
	clusterOps      = "clusteroperators"
	everything      = ""
)

// fault answers a request in the fake's place, or returns neither an answer nor an error to let it through.
type fault func(*http.Request) (*http.Response, error)

func status(code int) fault {
	return func(*http.Request) (*http.Response, error) { return respond(code, nil), nil }
}

func body(text string) fault {
	return func(*http.Request) (*http.Response, error) { return respond(http.StatusOK, []byte(text)), nil }
}

func stall(request *http.Request) (*http.Response, error) {
	<-request.Context().Done()
	return nil, request.Context().Err()
}

func passOn(*http.Request) (*http.Response, error) { return nil, nil }

func split(reads, watches fault) fault {
	return func(request *http.Request) (*http.Response, error) {
		if request.URL.Query().Has("watch") {
			return watches(request)
		}
		return reads(request)
	}
}

func onWatch(f fault) fault { return split(passOn, f) }

func respond(code int, data []byte) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(data))}
}

// fakeSpoke is an API server in memory. It uses no socket, so that it can run on synctest's clock.
type fakeSpoke struct {
	mu      sync.Mutex
	objects map[string]map[string]json.RawMessage
	faults  map[string]fault
	watches map[string][]chan []byte
	// reads counts the requests that are not watches.
	reads map[string]int
}

// newFakeSpoke is a healthy cluster with three control-plane nodes in zone a.
func newFakeSpoke() *fakeSpoke {
	f := &fakeSpoke{
		objects: map[string]map[string]json.RawMessage{clusterOps: {}},
		faults:  map[string]fault{}, watches: map[string][]chan []byte{}, reads: map[string]int{},
	}
	f.put(versions, clusterVersion(""))
	f.put(infrastructures, infrastructure(configv1.HighlyAvailableTopologyMode))
	f.put(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "openshift-etcd"}})
	f.put(etcds, etcdObject("3 members are available"))
	for i := range 3 {
		f.put(nodes, node(fmt.Sprint("master-", i), "a", "master"))
	}
	return f
}

// clusterVersion is blocked unless blocker is empty.
func clusterVersion(blocker string) *configv1.ClusterVersion {
	version := &configv1.ClusterVersion{ObjectMeta: metav1.ObjectMeta{Name: "version"}}
	version.Spec.ClusterID, version.Status.Desired.Version = "the-id", "4.18.9"
	if blocker != "" {
		version.Status.Conditions = notUpgradeable(blocker)
	}
	return version
}

func notUpgradeable(reason string) []configv1.ClusterOperatorStatusCondition {
	return []configv1.ClusterOperatorStatusCondition{{Type: configv1.OperatorUpgradeable, Status: configv1.ConditionFalse, Reason: reason, Message: "Because of " + reason}}
}

func blockingOperator(name string) *configv1.ClusterOperator {
	return &configv1.ClusterOperator{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: configv1.ClusterOperatorStatus{Conditions: notUpgradeable("Broken")}}
}

func infrastructure(topology configv1.TopologyMode) *configv1.Infrastructure {
	return &configv1.Infrastructure{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}, Status: configv1.InfrastructureStatus{ControlPlaneTopology: topology}}
}

func etcdObject(members string) *operatorv1.Etcd {
	object := &operatorv1.Etcd{ObjectMeta: metav1.ObjectMeta{Name: "cluster"}}
	object.Status.LatestAvailableRevision = 1
	object.Status.Conditions = []operatorv1.OperatorCondition{{Type: "EtcdMembersAvailable", Message: members}}
	return object
}

func node(name, zone, role string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelTopologyZone: zone, "node-role.kubernetes.io/" + role: ""}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
}

func (f *fakeSpoke) put(collection string, object metav1.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.objects[collection] == nil {
		f.objects[collection] = map[string]json.RawMessage{}
	}
	encoded, _ := json.Marshal(object) // API objects always encode.
	f.objects[collection][object.GetName()] = encoded
	f.emit(collection, "MODIFIED", encoded)
}

func (f *fakeSpoke) remove(collection, name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.emit(collection, "DELETED", f.objects[collection][name])
	delete(f.objects[collection], name)
}

func (f *fakeSpoke) emit(collection, kind string, object []byte) {
	for _, events := range f.watches[collection] {
		events <- fmt.Appendf(nil, `{"type":%q,"object":%s}`+"\n", kind, object)
	}
}

// fail applies a fault to new requests, and ends the open watches. A nil fault heals.
func (f *fakeSpoke) fail(collection string, with fault) {
	f.failNewRequests(collection, with)
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, watches := range f.watches {
		if collection == everything || collection == name {
			for _, events := range watches {
				close(events)
			}
			delete(f.watches, name)
		}
	}
}

func (f *fakeSpoke) failNewRequests(collection string, with fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults[collection] = with
}

func (f *fakeSpoke) readsOf(collection string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reads[collection]
}

func (f *fakeSpoke) RoundTrip(request *http.Request) (*http.Response, error) {
	collection, name, watch := path.Base(request.URL.Path), "", request.URL.Query().Has("watch")
	f.mu.Lock()
	if parent := path.Base(path.Dir(request.URL.Path)); f.objects[collection] == nil && f.objects[parent] != nil {
		collection, name = parent, collection
	}
	if !watch {
		f.reads[collection]++
	}
	faults := []fault{f.faults[everything], f.faults[collection]}
	f.mu.Unlock()
	for _, fail := range faults {
		if fail == nil {
			continue
		}
		if response, err := fail(request); response != nil || err != nil {
			return response, err
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	switch objects := f.objects[collection]; {
	case objects == nil, name != "" && objects[name] == nil:
		return respond(http.StatusNotFound, nil), nil
	case name != "":
		return respond(http.StatusOK, objects[name]), nil
	case watch:
		events := make(chan []byte, 1000)
		f.watches[collection] = append(f.watches[collection], events)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(&watchBody{ctx: request.Context(), events: events})}, nil
	default:
		items, err := json.Marshal(slices.Collect(maps.Values(objects)))
		return respond(http.StatusOK, fmt.Appendf(nil, `{"kind":"List","metadata":{"resourceVersion":"1"},"items":%s}`, items)), err
	}
}

type watchBody struct {
	ctx    context.Context
	events <-chan []byte
	unread []byte
}

func (b *watchBody) Read(buffer []byte) (int, error) {
	if len(b.unread) == 0 {
		select {
		case b.unread = <-b.events:
			if b.unread == nil {
				return 0, io.EOF
			}
		case <-b.ctx.Done():
			return 0, b.ctx.Err()
		}
	}
	n := copy(buffer, b.unread)
	b.unread = b.unread[n:]
	return n, nil
}

func (f *fakeSpoke) config() *rest.Config {
	return &rest.Config{Host: "https://spoke.invalid", Transport: f}
}

// follower is a running session, as its caller sees it.
type follower struct {
	mu        sync.Mutex
	snapshots []Snapshot
	end       Condition
	provenAt  time.Time
}

const testRefresh = 4 * time.Minute

// follow runs a session until the end of the test, and returns once it has nothing left to do.
func (f *fakeSpoke) follow(t *testing.T) *follower {
	conn, err := remote.Trusted(f.config())
	if err != nil {
		t.Fatal(err)
	}
	seen := &follower{}
	options := FollowOptions{
		Refresh: testRefresh,
		Backoff: func(failures int) time.Duration { return time.Second << min(failures-1, 8) },
		Proven: func(at time.Time) {
			seen.mu.Lock()
			defer seen.mu.Unlock()
			seen.provenAt = at
		},
		Publish: func(snapshot Snapshot) {
			seen.mu.Lock()
			defer seen.mu.Unlock()
			seen.snapshots = append(seen.snapshots, snapshot)
		},
	}
	go func() {
		s := newSession(conn, options, true)
		end := s.end(s.run(t.Context()))
		seen.mu.Lock()
		defer seen.mu.Unlock()
		seen.end = end
	}()
	synctest.Wait()
	return seen
}

// after lets time pass, and returns the latest snapshot, or how the session ended if it has.
func (s *follower) after(period time.Duration) Snapshot {
	time.Sleep(period)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.end.State != "" || len(s.snapshots) == 0 {
		return Snapshot{Condition: s.end}
	}
	return s.snapshots[len(s.snapshots)-1]
}

func (s *follower) published() int {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.snapshots)
}

func (s *follower) ageOfProof() time.Duration {
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.provenAt)
}
