package simulator

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// call is one parsed request.
type call struct {
	http.ResponseWriter
	*http.Request
	resource Resource
	// name is set by the path of a get, or by a list's or watch's field selector.
	name string
	// node and selector narrow a list of pods.
	node     string
	selector labels.Selector
	// namespace is set by the path of a get, or of a list of pods.
	namespace  string
	get, watch bool
	form       form
	// proceed serves a call as if there were no fault.
	proceed func(call)
}

func (s *Spoke) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Audit-Id", string(uuid.NewUUID()))
	c := call{
		ResponseWriter: w, Request: r, resource: Resource(r.URL.Path),
		name:  strings.TrimPrefix(r.FormValue("fieldSelector"), "metadata.name="),
		watch: r.FormValue("watch") == "true",
	}
	if node, byNode := strings.CutPrefix(c.name, "spec.nodeName="); byNode {
		c.name, c.node = "", node
	}
	c.selector = must(labels.Parse(r.FormValue("labelSelector")))
	if !c.route() {
		c.fail(http.StatusNotFound)
		return
	}
	c.form = formOf(r, c.resource)
	switch {
	case c.resource == ServerVersion:
		c.proceed = func(c call) { c.send([]byte(`{"major":"1","minor":"31","gitVersion":"v1.31.2"}`)) }
	case c.watch:
		// Taken before the fault is looked up, so that a fault set in between still ends this watch.
		view, _ := s.store.view(c.resource)
		number := s.store.numberWatch()
		c.proceed = func(c call) { s.serveWatch(c, number, view.interrupted) }
	default:
		c.proceed = s.serveRead
	}
	fault := s.admit(c)
	switch {
	case len(r.TLS.PeerCertificates) == 0 || r.TLS.PeerCertificates[0].Subject.CommonName != s.name:
		c.fail(http.StatusUnauthorized)
	case r.Method != http.MethodGet:
		c.fail(http.StatusMethodNotAllowed)
	case fault != nil && fault(c):
	default:
		c.proceed(c)
	}
}

var namespacedPath = regexp.MustCompile(`^(.*)/namespaces/([^/]+)(/[^/]+)$`)

// route finds the collection that the path names, or is that of an object in.
func (c *call) route() (known bool) {
	if _, known = Kinds[c.resource]; known || c.resource == ServerVersion {
		return true
	}
	if parts := namespacedPath.FindStringSubmatch(c.URL.Path); parts != nil && Resource(parts[1]+parts[3]) == Pods {
		c.resource, c.namespace = Pods, parts[2]
		return true
	}
	collection := path.Dir(c.URL.Path)
	if parts := namespacedPath.FindStringSubmatch(collection); parts != nil {
		collection, c.namespace = parts[1]+parts[3], parts[2]
	}
	c.resource, c.name, c.get = Resource(collection), path.Base(c.URL.Path), true
	_, known = Kinds[c.resource]
	return known
}

var statusReasons = map[int]metav1.StatusReason{
	http.StatusUnauthorized: metav1.StatusReasonUnauthorized, http.StatusForbidden: metav1.StatusReasonForbidden,
	http.StatusNotFound: metav1.StatusReasonNotFound, http.StatusGone: metav1.StatusReasonExpired,
	http.StatusUnprocessableEntity: metav1.StatusReasonInvalid,
}

// status has a time and a port in its message, as real errors do, to catch an agent that publishes it.
func (c call) status(code int) []byte {
	return must(json.Marshal(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: statusReasons[code],
		Message: fmt.Sprintf("failed at %s for %s with %s", time.Now(), c.RemoteAddr, c.Request.Header.Get("Authorization")),
	}))
}

func (c call) fail(code int) {
	c.WriteHeader(code)
	c.send(c.status(code))
}

// send reports whether the client is still there.
func (c call) send(data []byte) bool {
	_, err := c.ResponseWriter.Write(data)
	return err == nil && http.NewResponseController(c.ResponseWriter).Flush() == nil
}

func (c call) selects(object stored) bool {
	return (c.name == "" || c.name == object.name) && (!c.get && c.namespace == "" || c.namespace == object.namespace) &&
		(c.resource != Pods || (c.node == "" || c.node == object.node) && c.selector.Matches(object.labels))
}

func (c call) kind() schema.GroupVersionKind {
	switch c.form {
	case asMetadata:
		return metav1.SchemeGroupVersion.WithKind("PartialObjectMetadata")
	case asRow, asCells:
		return metav1.SchemeGroupVersion.WithKind("Table")
	default:
		return Kinds[c.resource]
	}
}

func (s *Spoke) serveRead(c call) {
	view, version := s.store.view(c.resource)
	// A continue token is the list's version and the last key sent. Later pages may show newer
	// objects than a real server's would, which a watch from that version then repeats.
	tokenVersion, after, continued := strings.Cut(c.FormValue("continue"), "/")
	if continued {
		version, _ = strconv.Atoi(tokenVersion)
	}
	objects := slices.DeleteFunc(slices.Clone(view.objects), func(o stored) bool { return !c.selects(o) || o.key <= after })
	if c.get {
		if len(objects) == 0 {
			c.fail(http.StatusNotFound)
		} else {
			c.send(c.appendAlone(nil, objects[0], true))
		}
		return
	}
	next := ""
	if limit, _ := strconv.Atoi(c.FormValue("limit")); limit > 0 && len(objects) > limit {
		objects = objects[:limit]
		next = fmt.Sprintf("%d/%s", version, objects[limit-1].key)
	}
	kind := c.kind()
	out := fmt.Appendf(nil, `{"kind":"%sList","apiVersion":%q,"metadata":{"resourceVersion":"%d","continue":%q},"items":[`, kind.Kind, kind.GroupVersion(), version, next)
	if c.form.inTable() {
		out = c.tableStart(version, next, true)
	}
	for i, object := range objects {
		if i > 0 {
			out = append(out, ',')
		}
		out = object.appendTo(out, c.form)
	}
	c.send(append(out, "]}\n"...))
}
