package watchdog

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

var defaults = Options{LeaseNamespace: "spokewatch", StaleAfter: 5 * time.Minute, WriteQPS: 20}

// fakeHub is a hub in memory, for tests of timing. test/watchdog has those on a real one.
type fakeHub struct {
	t *testing.T

	mu      sync.Mutex
	agents  []*fakeAgent
	objects map[ref]*metav1.ObjectMeta
	// down fails every request, and keeps the agents from renewing.
	down bool
	// refuse, if set, may fail a patch.
	refuse func(ref, *metav1.ObjectMeta) error
	// marks has the object of each patch that succeeded, in order.
	marks []ref
}

// fakeAgent renews its Lease for as long as it is alive.
type fakeAgent struct {
	lease.Lease
	alive bool
}

// inBubble runs a test against an empty hub, on synctest's clock.
func inBubble(t *testing.T, test func(*fakeHub)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(&fakeHub{t: t, objects: map[ref]*metav1.ObjectMeta{}}) })
}

func (h *fakeHub) watch(options Options) *watchdog {
	h.t.Helper()
	w := newWatchdog(h, options)
	ctx := log.IntoContext(h.t.Context(), logr.Discard())
	if err := w.readOnce(ctx); err != nil {
		h.t.Fatal(err)
	}
	go func() { _ = w.Start(ctx) }()
	return w
}

func (h *fakeHub) change(edit func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edit()
}

func (h *fakeHub) addAgent(selector, shard string) *fakeAgent {
	h.t.Helper()
	scope, err := lease.ParseScope("", selector, shard)
	if err != nil {
		h.t.Fatal(err)
	}
	agent := &fakeAgent{lease.Lease{Key: types.NamespacedName{Name: scope.LeaseName()}, Scope: scope, Holder: "pod", Duration: 2 * time.Minute}, true}
	h.change(func() { h.agents = append(h.agents, agent) })
	return agent
}

func (h *fakeHub) add(k kind, name string, state report.State, more labels.Set) ref {
	meta := &metav1.ObjectMeta{Name: name, ResourceVersion: "1", Labels: labels.Merge(more, labels.Set{wellknown.LabelState: string(state)})}
	if k == clusterDeployment {
		meta.Namespace = name
	}
	h.change(func() { h.objects[refOf(k, meta)] = meta })
	return refOf(k, meta)
}

// expectAfter lets time pass, and demands that these objects have been marked by then, once each.
func (h *fakeHub) expectAfter(pause time.Duration, want ...ref) {
	h.t.Helper()
	time.Sleep(pause)
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.marks) != len(want) || slices.ContainsFunc(want, func(r ref) bool { return !slices.Contains(h.marks, r) }) {
		h.t.Fatalf("after %s more, the marked objects are %v, want %v", pause, h.marks, want)
	}
}

var errDown = errors.New("connection refused")

func (h *fakeHub) leases(context.Context) ([]lease.Lease, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down {
		return nil, errDown
	}
	var leases []lease.Lease
	for _, agent := range h.agents {
		if agent.alive {
			// An agent's clock may be far off.
			agent.Renewed = time.Now().Add(-24 * time.Hour)
		}
		leases = append(leases, agent.Lease)
	}
	return leases, nil
}

func (h *fakeHub) list(_ context.Context, k kind, visit func(*metav1.ObjectMeta)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down {
		return errDown
	}
	for object, meta := range h.objects {
		if object.kind == k {
			visit(meta.DeepCopy())
		}
	}
	return nil
}

func (h *fakeHub) get(_ context.Context, object ref) (*metav1.ObjectMeta, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.down:
		return nil, errDown
	case h.objects[object] == nil:
		return nil, apierrors.NewNotFound(resources[object.kind].GroupResource(), object.Name)
	}
	return h.objects[object].DeepCopy(), nil
}

func (h *fakeHub) patch(_ context.Context, object ref, mergePatch []byte) error {
	var change metav1.PartialObjectMetadata
	if err := json.Unmarshal(mergePatch, &change); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.refuse != nil {
		if err := h.refuse(object, &change.ObjectMeta); err != nil {
			return err
		}
	}
	stored := h.objects[object]
	if change.ResourceVersion != stored.ResourceVersion {
		return apierrors.NewConflict(resources[object.kind].GroupResource(), object.Name, errors.New("it has changed"))
	}
	h.marks = append(h.marks, object)
	stored.ResourceVersion = strconv.Itoa(len(h.marks) + 1)
	stored.Annotations = labels.Merge(stored.Annotations, change.Annotations)
	maps.Copy(stored.Labels, change.Labels)
	return nil
}
