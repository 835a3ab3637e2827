package ingress

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	routev1 "github.com/openshift/api/route/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
)

// Stack is one spoke's monitoring Route. It has the spoke's own API server review each token, as the platform's proxy does.
type Stack struct {
	// spoke is nil for simulated spokes, which review no token.
	spoke     client.Client
	authority *Authority
	domain    string

	certificate    atomic.Pointer[tls.Certificate]
	querier        atomic.Pointer[http.Handler]
	requests, open atomic.Int32
	traffic        atomic.Int64
}

// Expose gives a spoke that has the Route CRD its monitoring Route, under a private authority, with only Watchdog firing.
func (r *Router) Expose(ctx context.Context, spoke client.Client, name string) (*Stack, error) {
	s := r.NewStack(name)
	s.spoke = spoke
	if err := s.Publish(ctx, s.authority); err != nil {
		return nil, err
	}
	return s, fixture.Put(ctx, spoke, s.Route())
}

// NewStack is Expose for any number of simulated spokes, which get the objects from AddTo. It takes any token.
func (r *Router) NewStack(name string) *Stack {
	s := &Stack{domain: "apps." + name + ".test", authority: NewAuthority()}
	s.Serve(Firing(Watchdog))
	s.SignedBy(s.authority)
	r.stacks.Store(s.Host()+":443", s)
	return s
}

// AddTo gives a spoke the Route and its chain.
func (s *Stack) AddTo(spoke *fixture.Spoke) *fixture.Spoke {
	spoke.Routes, spoke.ConfigMaps = append(spoke.Routes, *s.Route()), append(spoke.ConfigMaps, *chainOf(s.authority))
	return spoke
}

// Host is the Route's.
func (s *Stack) Host() string { return "thanos-querier-openshift-monitoring." + s.domain }

// Route returns the object as a router has admitted it.
func (s *Stack) Route() *routev1.Route {
	return &routev1.Route{
		ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-monitoring", Name: "thanos-querier"},
		Spec:       routev1.RouteSpec{Host: s.Host(), Path: "/api", To: routev1.RouteTargetReference{Kind: "Service", Name: "thanos-querier"}},
		Status: routev1.RouteStatus{Ingress: []routev1.RouteIngress{{
			Host: s.Host(), RouterName: "default",
			Conditions: []routev1.RouteIngressCondition{{Type: routev1.RouteAdmitted, Status: corev1.ConditionTrue}},
		}}},
	}
}

// Chain names the ConfigMap in which a cluster publishes its router's chain.
func Chain() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-config-managed", Name: "default-ingress-cert"}}
}

// Publish puts an authority in that ConfigMap.
func (s *Stack) Publish(ctx context.Context, authority *Authority) error {
	return fixture.Put(ctx, s.spoke, chainOf(authority))
}

func chainOf(authority *Authority) *corev1.ConfigMap {
	chain := Chain()
	chain.Data = map[string]string{"ca-bundle.crt": string(authority.PEM())}
	return chain
}

// SignedBy gives the router a new wildcard certificate.
func (s *Stack) SignedBy(authority *Authority) {
	s.certificate.Store(authority.serving("*." + s.domain))
}

// Serve sets what answers the requests that are allowed.
func (s *Stack) Serve(querier http.Handler) { s.querier.Store(&querier) }

// Requests counts all that have come, allowed or not.
func (s *Stack) Requests() int { return int(s.requests.Load()) }

// Bytes counts both directions, with TLS.
func (s *Stack) Bytes() int { return int(s.traffic.Load()) }

// Open counts the connections.
func (s *Stack) Open() int { return int(s.open.Load()) }

func (s *Stack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	if code := s.review(r); code != http.StatusOK {
		http.Error(w, http.StatusText(code), code)
		return
	}
	(*s.querier.Load()).ServeHTTP(w, r)
}

func (s *Stack) review(r *http.Request) int {
	token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if isBearer && s.spoke == nil {
		return http.StatusOK
	}
	who := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	if !isBearer || s.spoke.Create(r.Context(), who) != nil || !who.Status.Authenticated {
		return http.StatusUnauthorized
	}
	may := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: who.Status.User.Username, Groups: who.Status.User.Groups,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: strings.ToLower(r.Method), Group: "monitoring.coreos.com", Resource: "prometheuses", Subresource: "api", Namespace: "openshift-monitoring", Name: "k8s",
		},
	}}
	if s.spoke.Create(r.Context(), may) != nil || !may.Status.Allowed {
		return http.StatusForbidden
	}
	return http.StatusOK
}

// Alert is the labels of one.
type Alert map[string]string

// Watchdog always fires on a real cluster.
var Watchdog = Alert{"alertname": "Watchdog", "namespace": "openshift-monitoring", "severity": "none"}

// Critical is an alert of the platform's.
func Critical(name string) Alert {
	return Alert{"alertname": name, "namespace": "openshift-etcd", "severity": "critical"}
}

// Firing stands in for Prometheus, and answers any query with all of these alerts.
func Firing(alerts ...Alert) http.Handler { return answer("", alerts) }

// Partial is Firing as Thanos answers when one of its stores is down.
func Partial(alerts ...Alert) http.Handler {
	return answer(`,"warnings":["receive series from a store: connection refused"]`, alerts)
}

func answer(more string, alerts []Alert) http.Handler {
	var rows []string
	for _, alert := range alerts {
		rows = append(rows, fmt.Sprintf(`{"metric":{"alertstate":"firing",%s,"value":[1,"1"]}`, must(json.Marshal(alert))[1:]))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[%s]}%s}`, strings.Join(rows, ","), more)
	})
}
