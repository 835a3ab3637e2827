package publish

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

// fakeHub answers patches in memory, so that the writer can run on synctest's clock.
type fakeHub struct {
	t      *testing.T
	writer *Writer
	// delay is how long each answer takes.
	delay time.Duration

	mu sync.Mutex
	// code is the answer to each patch. With undo, a patch is accepted and changes nothing.
	code    int
	undo    bool
	patches []metadataPatch
}

var kind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Cluster"}

func newFakeHub(t *testing.T, options Options) *fakeHub {
	h := &fakeHub{t: t, code: http.StatusOK}
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(kind, meta.RESTScopeNamespace)
	hub, err := client.New(&rest.Config{Host: "https://hub.invalid", Transport: h, QPS: -1}, client.Options{Mapper: mapper})
	if err != nil {
		t.Fatal(err)
	}
	h.writer = NewWriter(hub, options)
	return h
}

func (h *fakeHub) RoundTrip(request *http.Request) (*http.Response, error) {
	defer time.Sleep(h.delay)
	h.mu.Lock()
	defer h.mu.Unlock()
	var patch struct{ Metadata metadataPatch }
	err := json.NewDecoder(request.Body).Decode(&patch)
	h.patches = append(h.patches, patch.Metadata)
	answer := metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"}}
	if answer.ResourceVersion = "newer"; h.undo {
		answer.ResourceVersion = patch.Metadata.ResourceVersion
	}
	body, encodeErr := json.Marshal(answer)
	return &http.Response{
		StatusCode: h.code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body)),
	}, errors.Join(err, encodeErr)
}

func (h *fakeHub) sent() []metadataPatch {
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.patches
}

// object is one destination, whose cached copy has a new version at each attempt.
type object struct {
	hub      *fakeHub
	name     string
	version  int
	labels   map[string]string
	state    Destination
	admitted chan struct{}
}

func (h *fakeHub) object(name string) *object {
	return &object{hub: h, name: name, admitted: make(chan struct{}, 1)}
}

// try returns the outcome, and how long the writer asks to be left alone.
func (o *object) try(lane pace.Lane, patch cluster.Change) (Result, time.Duration) {
	o.version++
	if lane == pace.Urgent {
		o.state.Expedite()
	}
	result := o.hub.writer.Write(o.hub.t.Context(), &o.state, Job{
		Object: &cluster.Object{Kind: kind, Key: types.NamespacedName{Namespace: "ns", Name: o.name}, UID: types.UID(o.name), ResourceVersion: strconv.Itoa(o.version), Labels: o.labels},
		Change: patch, Lane: lane, Enqueue: func(pace.Lane) { o.admitted <- struct{}{} },
	})
	return result, max(0, time.Until(result.RetryAt))
}

// land tries for as long as it takes, as the work queue would, and returns how long that was.
func (o *object) land(lane pace.Lane, patch cluster.Change) time.Duration {
	for start := time.Now(); ; {
		switch result, wait := o.try(lane, patch); {
		case result.Outcome == Written:
			return time.Since(start)
		case wait > 0:
			time.Sleep(wait)
		default:
			<-o.admitted
		}
	}
}
