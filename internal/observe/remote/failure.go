package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Reason is a kind of failure. Reasons appear in reports, so they are never renamed.
type Reason string

// The reasons. docs/troubleshooting.md describes each.
const (
	ConnectionRefused    Reason = "ConnectionRefused"
	ConnectionLost       Reason = "ConnectionLost"
	TimedOut             Reason = "Timeout"
	DNSFailure           Reason = "DNSFailure"
	NoRoute              Reason = "NoRoute"
	ProxyFailure         Reason = "ProxyFailure"
	CertificateExpired   Reason = "CertificateExpired"
	CertificateUntrusted Reason = "CertificateUntrusted"
	TLSFailure           Reason = "TLSFailure"
	Redirected           Reason = "Redirected"
	Throttled            Reason = "Throttled"
	ServerError          Reason = "ServerError"
	WatchBroken          Reason = "WatchBroken"

	Unauthorized Reason = "Unauthorized"
	Forbidden    Reason = "Forbidden"
	NotFound     Reason = "NotFound"
	Garbled      Reason = "Garbled"
	TooLarge     Reason = "TooLarge"
	InvalidValue Reason = "InvalidValue"
	WrongCluster Reason = "WrongCluster"
	NoToken      Reason = "NoToken"
)

var explanations = map[Reason]struct {
	cause, remedy string
	// lasting is true of an answer that waiting is unlikely to change.
	lasting bool
}{
	ConnectionRefused:    {cause: "the connection was refused", remedy: "Check that the API server and its load balancer are up."},
	ConnectionLost:       {cause: "the connection was reset or closed", remedy: "Check the API server, its load balancer and any firewall on the way."},
	TimedOut:             {cause: "it timed out with no complete answer", remedy: "Check that the cluster is running, and that no firewall drops the hub's traffic."},
	DNSFailure:           {cause: "the server's name does not resolve in DNS", remedy: "Check the DNS record, and the server in the kubeconfig."},
	NoRoute:              {cause: "there is no route to the server", remedy: "Check the network between the hub and the cluster."},
	ProxyFailure:         {cause: "the proxy gave no connection", remedy: "Check the proxy, HTTPS_PROXY and NO_PROXY."},
	CertificateExpired:   {cause: "the server's TLS certificate has expired or is not valid yet", remedy: "Renew it, and check the clocks."},
	CertificateUntrusted: {cause: "the server's TLS certificate is not trusted", remedy: "Check the server and certificate-authority-data in the kubeconfig."},
	TLSFailure:           {cause: "the TLS handshake failed", remedy: "Check that the address is an API server's, and that it accepts the client certificate."},
	Redirected:           {cause: "the server answered with a redirect, which is never followed", remedy: "Point the kubeconfig at the API server itself."},
	Throttled:            {cause: "the server has too many requests", remedy: "Check the API server's load."},
	ServerError:          {cause: "the server answered with an error", remedy: "Check the API server's health and logs."},
	WatchBroken:          {cause: "watches keep ending as soon as they open", remedy: "Check the API server, and any proxy that cuts long requests."},

	Unauthorized: {"the credentials were refused", "They may have expired or been revoked: renew the kubeconfig. In Hive's admin Secret, change key raw-kubeconfig too.", true},
	Forbidden:    {"access is forbidden", "Let the kubeconfig's user get, list and watch what spokewatch reads.", true},
	NotFound:     {"it was not found", "Check that this is an OpenShift cluster, and that the object and its CRD exist.", true},
	Garbled:      {"the answer is not valid JSON of the expected kind", "Check that no proxy or other server answers in the API server's place.", true},
	TooLarge:     {"the answer is too large, past the agent's limit", "Find out what has made it grow.", true},
	InvalidValue: {"it holds an invalid value", "Correct the value on the cluster.", true},
	NoToken:      {"the credentials have no token, which is all that a Route takes", "Run spokewatch enroll and have the agent use its Secret, or for inspect, oc login.", true},
	WrongCluster: {"the credentials lead to another cluster", "Correct the Secret or the address. If the cluster was rebuilt on purpose, put its new id in annotation " + wellknown.AnnotationClusterID + ".", true},
}

// Failure is why a request gave no result. Its text never holds a time, an address or anything that
// the spoke sent but a quoted cluster id, so it is the same each time and safe to publish.
type Failure struct {
	Reason Reason
	Detail string
	// Advice replaces the reason's usual remedy, unless it is empty.
	Advice string
	// RetryAfter is how long the spoke asked to be left alone.
	RetryAfter time.Duration
}

func (f *Failure) Error() string {
	if f.Detail == "" {
		return explanations[f.Reason].cause
	}
	return explanations[f.Reason].cause + " (" + f.Detail + ")"
}

// Remedy is a sentence on what to do.
func (f *Failure) Remedy() string { return cmp.Or(f.Advice, explanations[f.Reason].remedy) }

// Transient reports whether the failure may be a passing outage.
func (f *Failure) Transient() bool { return !explanations[f.Reason].lasting }

func classify(ctx context.Context, err error) *Failure {
	var (
		failure   *Failure
		invalid   x509.CertificateInvalidError
		wrongName x509.HostnameError
		untrusted *tls.CertificateVerificationError
		notTLS    tls.RecordHeaderError
		dns       *net.DNSError
		operation *net.OpError
		network   net.Error
	)
	switch {
	case errors.As(err, &failure):
		return failure
	case errors.As(err, &operation) && (operation.Op == "proxyconnect" || strings.HasPrefix(operation.Op, "socks")):
		return &Failure{Reason: ProxyFailure}
	case errors.As(err, &invalid) && invalid.Reason == x509.Expired:
		return &Failure{Reason: CertificateExpired}
	case errors.As(err, &wrongName):
		return &Failure{Reason: CertificateUntrusted, Detail: "it is for another name"}
	case errors.As(err, &untrusted):
		return &Failure{Reason: CertificateUntrusted, Detail: "it is signed by an unknown authority"}
	case errors.As(err, &dns):
		return &Failure{Reason: DNSFailure}
	case errors.Is(err, syscall.ECONNREFUSED):
		return &Failure{Reason: ConnectionRefused}
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return &Failure{Reason: NoRoute}
	case ctx.Err() != nil, errors.As(err, &network) && network.Timeout():
		return &Failure{Reason: TimedOut}
	case errors.As(err, &notTLS), strings.Contains(err.Error(), "tls: "):
		// crypto/tls has no exported type for an alert.
		return &Failure{Reason: TLSFailure}
	default:
		return &Failure{Reason: ConnectionLost}
	}
}

func classifyStatus(response *http.Response) *Failure {
	code := response.StatusCode
	failure := &Failure{Reason: ServerError, Detail: statusDetail(code)}
	switch {
	case code == http.StatusUnauthorized:
		failure.Reason = Unauthorized
	case code == http.StatusForbidden:
		failure.Reason = Forbidden
	case code == http.StatusNotFound:
		failure.Reason = NotFound
	case code == http.StatusTooManyRequests:
		failure.Reason = Throttled
	case code/100 == 3:
		failure.Reason = Redirected
	}
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		failure.RetryAfter = time.Duration(min(max(seconds, 0), 60)) * time.Second
	}
	return failure
}

func statusDetail(code int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
}
