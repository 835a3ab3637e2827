package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
)

// object is a ClusterDeployment, or with no namespace a ManagedCluster. One that is stored never changes.
type object struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage `json:"spec,omitempty"`
	Status            json.RawMessage `json:"status,omitempty"`
}

// secret is the one Secret of a namespace.
type secret struct {
	version int
	data    map[string][]byte
	// refusal, unless it is zero, is the status that a request for it gets.
	refusal int
}

// hub is the hub's API server. The world's lock guards it.
type hub struct {
	version int
	objects map[types.NamespacedName]*object
	secrets map[string]secret
	leases  map[string]*coordinationv1.Lease
	events  []string
	// patches counts those of the agents that were stored.
	patches int

	// silent leaves every request and every watch unanswered.
	silent bool
	// forbidsAgents refuses the agents' patches, and refusesMirror only those to ManagedClusters.
	forbidsAgents, refusesMirror bool
	// withholdsSecrets fails each request for one, and slowWrites delays each patch.
	withholdsSecrets bool
	slowWrites       time.Duration
	// throttlesLists fails each read that an agent makes past its cache.
	throttlesLists bool
}

// store changes or makes an object, and tells every cache. It needs the lock.
func (w *world) store(key types.NamespacedName, change func(*object)) *object {
	w.hub.version++
	next := object{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: types.UID(strconv.Itoa(w.hub.version))}}
	if old := w.hub.objects[key]; old != nil {
		next = *old
	}
	next.Labels, next.Annotations = merged(next.Labels, nil), merged(next.Annotations, nil)
	change(&next)
	next.ResourceVersion = strconv.Itoa(w.hub.version)
	w.hub.objects[key] = &next
	w.announce(key)
	return &next
}

func (w *world) announce(key types.NamespacedName) {
	for _, p := range w.processes {
		p.hear(key, w.hub.objects[key])
	}
}

func merged(old map[string]string, changes map[string]*string) map[string]string {
	next := map[string]string{}
	maps.Copy(next, old)
	for key, value := range changes {
		if delete(next, key); value != nil {
			next[key] = *value
		}
	}
	return next
}

// reach waits for the hub to take a request.
func (w *world) reach(ctx context.Context, what string) error {
	for sleep(ctx, w.latency(what)) {
		var silent bool
		if w.do(func() { silent = w.hub.silent }); !silent {
			return nil
		}
		sleep(ctx, time.Second)
	}
	return ctx.Err()
}

// patch applies a merge patch from an agent, or from the watchdog if by is nil. It returns the resource version.
func (w *world) patch(ctx context.Context, by *process, key types.NamespacedName, body []byte) (version string, err error) {
	var patch struct {
		Metadata struct {
			UID                 types.UID
			ResourceVersion     string
			Labels, Annotations map[string]*string
		}
	}
	var known knowledge
	var delay time.Duration
	w.do(func() { known, delay = w.model.knownTo(by, key), w.hub.slowWrites })
	sleep(ctx, delay)
	if err := errors.Join(json.Unmarshal(body, &patch), w.reach(ctx, key.String())); err != nil {
		return "", err
	}
	w.do(func() {
		sent, before := patch.Metadata, w.hub.objects[key]
		switch {
		case by != nil && by.killed:
			err = errReset
		case by != nil && (w.hub.forbidsAgents || w.hub.refusesMirror && key.Namespace == ""):
			err = apierrors.NewForbidden(schema.GroupResource{}, key.Name, errors.New("not allowed"))
		case before == nil:
			err = apierrors.NewNotFound(schema.GroupResource{}, key.Name)
		case sent.UID != before.UID, sent.ResourceVersion != "" && sent.ResourceVersion != before.ResourceVersion:
			err = apierrors.NewConflict(schema.GroupResource{}, key.Name, errors.New("it has changed"))
		default:
			after := w.store(key, func(o *object) {
				o.Labels, o.Annotations = merged(o.Labels, sent.Labels), merged(o.Annotations, sent.Annotations)
			})
			if version = after.ResourceVersion; by != nil {
				w.hub.patches++
			}
			w.logf("%s patches %s: %s", by, key, describe(before, after))
			blind := sent.Labels
			if sent.ResourceVersion != "" {
				blind = nil
			}
			w.model.noteWrite(by, known, before, after, blind)
		}
	})
	return version, err
}

func describe(before, after *object) string {
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(merged(before.Labels, pointers(after.Labels)))) {
		if before.Labels[key] != after.Labels[key] {
			changes = append(changes, strings.TrimPrefix(key, "spokewatch.io/")+"="+after.Labels[key])
		}
	}
	if len(changes) == 0 {
		return after.Annotations[reportKey]
	}
	return strings.Join(changes, " ")
}

func pointers(values map[string]string) map[string]*string {
	all := map[string]*string{}
	for key, value := range values {
		all[key] = &value
	}
	return all
}

// RoundTrip answers requests for Secrets.
func (w *world) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := w.reach(request.Context(), request.URL.Path); err != nil {
		return nil, err
	}
	parts := strings.Split(request.URL.Path, "/")
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}}
	var stored secret
	w.do(func() {
		if stored = w.hub.secrets[parts[len(parts)-3]]; w.hub.withholdsSecrets {
			response.StatusCode = http.StatusInternalServerError
		} else if stored.refusal != 0 {
			response.StatusCode = stored.refusal
		}
	})
	body, err := json.Marshal(corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: parts[len(parts)-1], ResourceVersion: fmt.Sprint(stored.version)}, Data: stored.data})
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, err
}

// leaseClient and metadataClient are the watchdog's.
type leaseClient struct{ *world }

func (c leaseClient) List(context.Context, metav1.ListOptions) (list *coordinationv1.LeaseList, err error) {
	list = &coordinationv1.LeaseList{}
	c.do(func() {
		for _, lease := range c.hub.leases {
			list.Items = append(list.Items, *lease)
		}
		if c.hub.silent {
			err = context.DeadlineExceeded
		}
	})
	return list, err
}

type metadataClient struct {
	metadata.Getter
	world     *world
	managed   bool
	namespace string
}

func (c metadataClient) Resource(resource schema.GroupVersionResource) metadata.Getter {
	c.managed = resource.Resource == "managedclusters"
	return c
}

func (c metadataClient) Namespace(namespace string) metadata.ResourceInterface {
	c.namespace = namespace
	return c
}

func (c metadataClient) List(ctx context.Context, _ metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	list, err := &metav1.PartialObjectMetadataList{}, c.world.reach(ctx, "list")
	c.world.do(func() {
		for key, stored := range c.world.hub.objects {
			if c.managed == (key.Namespace == "") {
				list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: stored.ObjectMeta})
			}
		}
	})
	return list, err
}

func (c metadataClient) Get(ctx context.Context, name string, _ metav1.GetOptions, _ ...string) (*metav1.PartialObjectMetadata, error) {
	if err := c.world.reach(ctx, name); err != nil {
		return nil, err
	}
	stored := c.world.get(types.NamespacedName{Namespace: c.namespace, Name: name})
	if stored == nil {
		return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	return &metav1.PartialObjectMetadata{ObjectMeta: stored.ObjectMeta}, nil
}

func (c metadataClient) Patch(ctx context.Context, name string, _ types.PatchType, body []byte, _ metav1.PatchOptions, _ ...string) (*metav1.PartialObjectMetadata, error) {
	_, err := c.world.patch(ctx, nil, types.NamespacedName{Namespace: c.namespace, Name: name}, body)
	return nil, err
}
