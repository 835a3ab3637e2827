package controller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"path"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/hive"
)

// stored is a ClusterDeployment, or with no namespace a ManagedCluster.
type stored struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec,omitempty"`
	Status            json.RawMessage `json:"status,omitempty"`
}

// fakeHub holds the hub's objects in memory, so that the controller's timers can run on synctest's clock.
type fakeHub struct {
	client.Writer
	changed func(types.NamespacedName)

	mu      sync.Mutex
	version int
	objects map[types.NamespacedName]stored
	// frozen, unless it is nil, is what the cache shows in place of objects.
	frozen map[types.NamespacedName]stored
	// refuses is the kind whose patches an admission policy refuses.
	refuses string
	patches int

	// secret is every Secret's data, and secretCode the answer to a request for one.
	secret      map[string][]byte
	secretCode  int
	secretsRead []string
}

// edit changes or makes an object.
func (h *fakeHub) edit(key types.NamespacedName, change func(*stored)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.store(key, change)
}

func (h *fakeHub) store(key types.NamespacedName, change func(*stored)) string {
	h.version++
	object, found := h.objects[key]
	if !found {
		object.ObjectMeta = metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, UID: types.UID(strconv.Itoa(h.version)),
			Labels: map[string]string{}, Annotations: map[string]string{},
		}
	}
	object.ObjectMeta = *object.DeepCopy()
	change(&object)
	object.ResourceVersion = strconv.Itoa(h.version)
	h.objects[key] = object
	h.changed(key)
	return object.ResourceVersion
}

func (h *fakeHub) remove(key types.NamespacedName) {
	h.with(func() { delete(h.objects, key) })
	h.changed(key)
}

func (h *fakeHub) with(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *fakeHub) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	var body struct {
		Metadata struct {
			ResourceVersion string
			cluster.Change
		}
	}
	data, err := patch.Data(object)
	if err := errors.Join(err, json.Unmarshal(data, &body)); err != nil {
		return err
	}
	key, sent := client.ObjectKeyFromObject(object), body.Metadata
	switch current, found := h.objects[key]; {
	case !found:
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	case object.GetObjectKind().GroupVersionKind().Kind == h.refuses:
		return apierrors.NewForbidden(schema.GroupResource{}, key.Name, errors.New("denied by a policy"))
	case sent.ResourceVersion != "" && sent.ResourceVersion != current.ResourceVersion:
		return apierrors.NewConflict(schema.GroupResource{}, key.Name, errors.New("modified"))
	}
	h.patches++
	object.SetResourceVersion(h.store(key, func(s *stored) {
		applyChanges(s.Labels, sent.Labels)
		applyChanges(s.Annotations, sent.Annotations)
	}))
	return nil
}

func applyChanges(to map[string]string, changes map[string]*string) {
	for key, value := range changes {
		if delete(to, key); value != nil {
			to[key] = *value
		}
	}
}

// RoundTrip answers requests for Secrets.
func (h *fakeHub) RoundTrip(request *http.Request) (*http.Response, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	name := path.Base(request.URL.Path)
	h.secretsRead = append(h.secretsRead, name)
	body, err := json.Marshal(corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}, Data: h.secret})
	return &http.Response{StatusCode: h.secretCode, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}, err
}

// reader is the hub as the API server shows it, or as the cache does.
type reader struct {
	hub    *fakeHub
	cached bool
}

func (r reader) objects() map[types.NamespacedName]stored {
	r.hub.mu.Lock()
	defer r.hub.mu.Unlock()
	if r.cached && r.hub.frozen != nil {
		return r.hub.frozen
	}
	return maps.Clone(r.hub.objects)
}

func (r reader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	object, found := r.objects()[key]
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	data, err := json.Marshal(object)
	return errors.Join(err, json.Unmarshal(data, into))
}

func (r reader) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	wanted := (&client.ListOptions{}).ApplyOptions(options)
	_, deployments := into.(*hive.DeploymentList)
	var items []stored
	for key, object := range r.objects() {
		named := wanted.FieldSelector == nil || wanted.FieldSelector.String() == "metadata.name="+key.Name
		if named && key.Namespace == wanted.Namespace && deployments == (key.Namespace != "") {
			items = append(items, object)
		}
	}
	data, err := json.Marshal(map[string][]stored{"items": items})
	return errors.Join(err, json.Unmarshal(data, into))
}
