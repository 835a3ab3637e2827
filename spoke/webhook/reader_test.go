package webhook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

func TestNamespaceThatCannotBePinnedListsNoPods(t *testing.T) {
	volumes := volumesIn(in(zoneKey, "a"), in(zoneKey, "b"))
	r := newRig(t, auto(""), worker("a1", "a"), worker("b1", "b"), claimOf("pv-0"), claimOf("pv-1"), volumes[0], volumes[1])
	response, _ := r.admit(t, &corev1.Pod{})
	want := []string{"get namespaces", "list persistentvolumeclaims", "get persistentvolumes", "get persistentvolumes"}
	if diff := cmp.Diff(want, r.calls()); diff != "" || !response.Allowed {
		t.Errorf("got %v: %s", response.Result, diff)
	}
}

func TestReadingVolumesStopsAtAConflict(t *testing.T) {
	for zones, want := range map[string]int{"ab": volumesAtOnce, "aa": 100} {
		objects := []runtime.Object{auto(""), worker("a1", "a"), worker("b1", "b")}
		for i := range 100 {
			volume := volumesIn(in(zoneKey, zones[i%2:][:1]))[0]
			volume.Name = fmt.Sprintf("pv-%03d", i)
			objects = append(objects, volume, claimOf(volume.Name))
		}
		r := newRig(t, objects...)
		r.admit(t, &corev1.Pod{})
		if reads := slices.DeleteFunc(r.calls(), func(call string) bool { return call != "get persistentvolumes" }); len(reads) != want {
			t.Errorf("zones %s: read %d volumes, want %d", zones, len(reads), want)
		}
	}
}

// slowPods is a cluster in which each namespace has 1,000 pods on node a1, and a page takes 10 ms.
type slowPods struct {
	corev1client.PodInterface
	mu          sync.Mutex
	open, most  int
	pagesServed atomic.Int32
}

func (s *slowPods) List(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
	s.mu.Lock()
	s.open++
	s.most = max(s.most, s.open)
	s.mu.Unlock()
	time.Sleep(10 * time.Millisecond)
	s.mu.Lock()
	s.open--
	s.mu.Unlock()

	s.pagesServed.Add(1)
	page := &corev1.PodList{Items: slices.Repeat(podsOn("a1"), int(options.Limit))}
	if next := options.Continue + "."; len(next)*len(page.Items) < 1000 {
		page.Continue = next
	}
	return page, nil
}

type clientWithPods struct {
	kubernetes.Interface
	pods *slowPods
}

func (c clientWithPods) CoreV1() corev1client.CoreV1Interface {
	return coreWithPods{c.Interface.CoreV1(), c.pods}
}

type coreWithPods struct {
	corev1client.CoreV1Interface
	pods *slowPods
}

func (c coreWithPods) Pods(string) corev1client.PodInterface { return c.pods }

func TestAdmissionsAtOnceShareBoundedLists(t *testing.T) {
	client := fake.NewClientset()
	nodes := newNodeList([]*corev1.Node{worker("a1", "a"), worker("b1", "b")})
	synctest.Test(t, func(t *testing.T) {
		const namespaces = 8
		pods := &slowPods{}
		r := newReader(clientWithPods{client, pods})
		named := func(i int) *corev1.Namespace {
			return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("tenant-", i%namespaces)}}
		}
		// The admission that starts a read gives up at once, which must not fail those that join it.
		gone, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := r.evidenceFor(gone, named(0), nodes); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		var admissions sync.WaitGroup
		for i := range 64 {
			admissions.Go(func() {
				if e, err := r.evidenceFor(t.Context(), named(i), nodes); err != nil || e.podsOnNode["a1"] != 1000 {
					t.Errorf("got %v and %v", e.podsOnNode, err)
				}
			})
		}
		admissions.Wait()
		if pages := pods.pagesServed.Load(); pages != namespaces*1000/pageSize || pods.most != listsAtOnce {
			t.Errorf("read %d pages, up to %d at once", pages, pods.most)
		}
	})
}
