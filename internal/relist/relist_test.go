package relist

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// server serves Namespaces as an API server does where that matters here: it accepts a watch from
// any version, and answers a list that names a version from a cache that may be stale.
type server struct {
	streams bool

	mu       sync.Mutex
	versions map[string]string
	revision int
	failure  error
	// hung requests get no answer, and the watches of a silent server neither speak nor end.
	hung, silent bool
	watches      []*watch.RaceFreeFakeWatcher
	lists, tries int
	log          []string
}

func namespace(name, version string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
}

func (s *server) do(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *server) create(name string) {
	s.do(func() {
		s.revision++
		s.versions[name] = strconv.Itoa(s.revision)
		for _, w := range s.watches {
			w.Add(namespace(name, s.versions[name]))
		}
	})
}

// restore goes back to an earlier revision with other objects, and tells no watch.
func (s *server) restore() {
	s.do(func() { s.versions, s.revision = map[string]string{"restored": "1"}, 1 })
}

func (s *server) endWatches(end func(*watch.RaceFreeFakeWatcher)) {
	s.do(func() {
		for _, w := range s.watches {
			end(w)
		}
		s.watches = nil
	})
}

func (s *server) admit(ctx context.Context) (err error) {
	var hung bool
	s.do(func() { s.tries++; hung, err = s.hung, s.failure })
	if hung {
		<-ctx.Done()
		return &url.Error{Op: "Get", Err: ctx.Err()}
	}
	return err
}

func (s *server) items(options metav1.ListOptions) (items []corev1.Namespace) {
	s.lists++
	if options.ResourceVersion != "" {
		return []corev1.Namespace{*namespace("stale", "1")}
	}
	for name, version := range s.versions {
		items = append(items, *namespace(name, version))
	}
	return items
}

func (s *server) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	if err := s.admit(ctx); err != nil {
		return nil, err
	}
	list := &corev1.NamespaceList{}
	s.do(func() { list.Items, list.ResourceVersion = s.items(options), strconv.Itoa(s.revision) })
	return list, nil
}

func (s *server) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if err := s.admit(ctx); err != nil {
		return nil, err
	}
	if options.SendInitialEvents != nil && !s.streams {
		return nil, apierrors.NewInternalError(errors.New("this server cannot stream a list"))
	}
	w := watch.NewRaceFreeFake()
	s.do(func() {
		s.watches = append(s.watches, w)
		if options.SendInitialEvents == nil {
			if options.ResourceVersion != strconv.Itoa(s.revision) {
				w.Add(namespace("resumed-from-the-wrong-version", options.ResourceVersion))
			}
			return
		}
		for _, item := range s.items(options) {
			w.Add(&item)
		}
		end := namespace("", strconv.Itoa(s.revision))
		end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
		w.Action(watch.Bookmark, end)
	})
	time.AfterFunc(time.Duration(*options.TimeoutSeconds)*time.Second, func() {
		s.do(func() {
			if !s.silent {
				w.Stop()
			}
		})
	})
	return w, nil
}

// scene is a running informer and its server.
type scene struct {
	*server
	*testing.T
	group *Group
	store cache.Store
}

func inBothModes(t *testing.T, test func(scene)) {
	// The default handlers pace themselves by the real clock, which is years ahead of the fake one.
	handlers := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = handlers[:1]
	defer func() { utilruntime.ErrorHandlers = handlers }()

	for _, streams := range []bool{true, false} {
		t.Run(fmt.Sprint("streamed=", streams), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &server{streams: streams, versions: map[string]string{"first": "10"}, revision: 10}
				group := NewGroup()
				informer := group.NewInformer(&cache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, &corev1.Namespace{}, 0, nil)
				logger := funcr.New(func(_, line string) { s.do(func() { s.log = append(s.log, line) }) }, funcr.Options{})
				go informer.RunWithContext(klog.NewContext(t.Context(), logger))
				scene := scene{server: s, T: t, group: group, store: informer.GetStore()}
				scene.expectTruthAfter(time.Second)
				test(scene)
			})
		})
	}
}

func (s scene) expectTruthAfter(period time.Duration) {
	s.Helper()
	time.Sleep(period)
	synctest.Wait()
	cached := map[string]string{}
	for _, object := range s.store.List() {
		cached[object.(*corev1.Namespace).Name] = object.(*corev1.Namespace).ResourceVersion
	}
	var truth map[string]string
	s.do(func() { truth = maps.Clone(s.versions) })
	if diff := cmp.Diff(truth, cached); diff != "" {
		s.Fatalf("after %s (-server +cache):\n%s", period, diff)
	}
}

func (s scene) expect(lists int, logged ...string) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lists != lists {
		s.Errorf("listed %d times, want %d", s.lists, lists)
	}
	if !cmp.Equal(s.log, logged, cmp.Comparer(func(a, b string) bool { return strings.Contains(a, b) || strings.Contains(b, a) })) {
		s.Errorf("logged %q, want %q", s.log, logged)
	}
}

func TestWatchThatRunsToItsTimeoutIsResumed(t *testing.T) {
	inBothModes(t, func(s scene) {
		for i := range 20 {
			s.create(fmt.Sprint("new-", i))
			s.expectTruthAfter(3 * time.Minute)
		}
		s.expect(1)
	})
}

func TestAnyOtherEndLeadsToAFreshList(t *testing.T) {
	failWith := func(err *apierrors.StatusError) func(*watch.RaceFreeFakeWatcher) {
		return func(w *watch.RaceFreeFakeWatcher) { w.Error(&err.ErrStatus) }
	}
	for cause, end := range map[string]func(*watch.RaceFreeFakeWatcher){
		"before its timeout": (*watch.RaceFreeFakeWatcher).Stop,
		"slow down":          failWith(apierrors.NewTooManyRequests("slow down", 1)),
		"connection lost":    failWith(apierrors.NewInternalError(errors.New("connection lost"))),
	} {
		t.Run(cause, func(t *testing.T) {
			inBothModes(t, func(s scene) {
				s.restore()
				s.endWatches(end)
				s.expectTruthAfter(2 * time.Second)
				s.create("later")
				s.expectTruthAfter(time.Hour)
				s.expect(2, cause)
			})
		})
	}
}

func TestSilentWatchLeadsToAFreshList(t *testing.T) {
	inBothModes(t, func(s scene) {
		s.do(func() { s.silent = true })
		s.restore()
		s.expectTruthAfter(50 * time.Second)
		s.expect(2, "did not answer in time")
	})
}

func TestRecoversSoonAfterALongOutage(t *testing.T) {
	for name, outage := range map[string]struct {
		failure error
		hung    bool
		within  time.Duration
	}{
		"refused":     {failure: &url.Error{Op: "Get", Err: syscall.ECONNREFUSED}, within: 5 * time.Second},
		"unavailable": {failure: apierrors.NewServiceUnavailable("starting"), within: 5 * time.Second},
		"busy":        {failure: apierrors.NewTooManyRequests("storage is initializing", 1), within: 5 * time.Second},
		"no etcd":     {failure: apierrors.NewInternalError(errors.New("no leader")), within: 5 * time.Second},
		"hung":        {hung: true, within: 20 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(s scene) {
				s.do(func() { s.failure, s.hung = outage.failure, outage.hung })
				s.endWatches((*watch.RaceFreeFakeWatcher).Stop)
				time.Sleep(time.Hour)
				s.restore()
				s.do(func() {
					s.failure, s.hung = nil, false
					if most := int(time.Hour / retryInterval); s.tries > most {
						s.Errorf("tried %d times in an hour, want at most %d", s.tries, most)
					}
				})
				s.expectTruthAfter(outage.within)
				s.expect(2, "Listing afresh", "Cannot list")
			})
		})
	}
}

func TestOutageThatBeginsAsAWatchTimesOutLeadsToAFreshList(t *testing.T) {
	inBothModes(t, func(s scene) {
		s.do(func() { s.failure = &url.Error{Op: "Get", Err: syscall.ECONNREFUSED} })
		time.Sleep(watchTimeout + 10*time.Second)
		s.restore()
		s.do(func() { s.failure = nil })
		s.expectTruthAfter(5 * time.Second)
		s.expect(2, "connection refused", "Cannot list")
	})
}

func TestLackOfRightsIsReportedByTheInformer(t *testing.T) {
	inBothModes(t, func(s scene) {
		s.do(func() { s.failure = apierrors.NewForbidden(corev1.Resource("namespaces"), "", errors.New("no role")) })
		s.endWatches((*watch.RaceFreeFakeWatcher).Stop)
		time.Sleep(2 * time.Second)
		s.expect(1, "Listing afresh", "Failed to watch")
	})
}

func TestRelistIsPromptAndLimited(t *testing.T) {
	inBothModes(t, func(s scene) {
		s.restore()
		if !s.group.Relist() || s.group.Relist() {
			s.Error("want the first call to count, and not the second")
		}
		s.expectTruthAfter(2 * time.Second)
		s.expect(2, "suspected")

		// However often it is called, the informer's pause before a list stays short.
		forced := 0
		for i := range 3600 {
			time.Sleep(time.Second)
			if s.group.Relist() {
				forced++
				s.create(fmt.Sprint("new-", i))
				s.expectTruthAfter(13 * time.Second)
			}
		}
		if forced < 20 || forced > 30 {
			s.Errorf("forced %d lists in about an hour, want 20 to 30", forced)
		}
	})
}
