package source

import (
	"context"
	"maps"
	"net/url"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/text"
)

// Alerts are those that fire in the cluster's own monitoring stack.
//
// The API server drops the token from what it proxies, so they are read through the stack's Route, or through
// cluster-proxy's way to its Service. A cluster without that Route has no stack, and nothing to check.
var Alerts = &Source{Name: "Alerts", Rights: alertRights, Reread: readAlerts}

var alertRights = slices.Concat(
	mayGet("route.openshift.io", "routes", querier),
	mayGet("", "configmaps", ingressChain),
	// This is what the stack's proxy asks the API server about a token, from OpenShift 4.15.
	[]rbacv1.PolicyRule{may([]string{"get"}, "monitoring.coreos.com", "prometheuses/api", "k8s")},
)

// AlertFacts are the facts about alerts.
type AlertFacts struct {
	// Firing has those that count, in the order of their names.
	Firing []Alert
	// Doubt says why others may be firing too, or is empty.
	Doubt string
}

// Alert stands for all that fire under one name. It has no label that comes and goes with pods or nodes.
type Alert struct{ Name, Severity string }

const (
	querier      = "thanos-querier"
	ingressChain = "default-ingress-cert"

	querierRoutePath   = "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/" + querier
	querierServicePath = "/api/v1/namespaces/openshift-monitoring/services/https:" + querier + ":9091/proxy-service"
	queryPath          = "/api/v1/query"
	maxAlertBytes      = 16 << 20

	// readsPerLookUp has the Route looked up again about hourly, even if it never fails.
	readsPerLookUp = 15
	// maxRouteHosts bounds the hosts that are tried, where several routers serve the Route.
	maxRouteHosts = 3
)

type routeObject struct {
	Metadata metadata `json:"metadata"`
	Status   struct {
		Ingress []struct {
			Host       string      `json:"host"`
			Conditions []condition `json:"conditions"`
		} `json:"ingress"`
	} `json:"status"`
}

// hosts leaves out those that a router has refused. Such a host may be another Route's, which must not get the token.
func (r *routeObject) hosts() (hosts []string) {
	for _, ingress := range r.Status.Ingress {
		refused := slices.ContainsFunc(ingress.Conditions, func(c condition) bool { return c.Type == "Admitted" && c.Status != "True" })
		if !refused && ingress.Host != "" && !slices.Contains(hosts, ingress.Host) && len(hosts) < maxRouteHosts {
			hosts = append(hosts, ingress.Host)
		}
	}
	return hosts
}

// readAlerts finds the way to the stack, which the reads that follow then take with one request each.
func readAlerts(ctx context.Context, conn *remote.Conn) Reading {
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	switch route, failure := getIfExists[routeObject](ctx, conn, querierRoutePath); {
	case failure != nil:
		return adviseOnLookUp(failure)
	case route == nil:
		return noStack()
	case route.Metadata.Name != querier:
		return adviseOnLookUp(garbled)
	case conn.ThroughClusterProxy():
		return askQuerier(ctx, conn, nil, readsPerLookUp)
	case !conn.ReachesRoutes():
		return adviseOnRoute(&remote.Failure{Reason: remote.NoToken})
	default:
		return tryHosts(ctx, conn, route.hosts())
	}
}

// noStack needs only one 404 at the next read, since the last agrees with it.
func noStack() Reading {
	return Reading{
		Apply: func(f *Facts) { f.Alerts = AlertFacts{} },
		Next: func(ctx context.Context, conn *remote.Conn) Reading {
			switch _, failure := remote.Get[routeObject](ctx, conn, remote.Request{Path: querierRoutePath}); {
			case failure == nil:
				return readAlerts(ctx, conn)
			case failure.Reason != remote.NotFound:
				return adviseOnLookUp(failure)
			}
			return noStack()
		},
	}
}

func tryHosts(ctx context.Context, conn *remote.Conn, hosts []string) Reading {
	if len(hosts) == 0 {
		return adviseOnRoute(&remote.Failure{Reason: remote.InvalidValue, Detail: "no router has admitted the Route"})
	}
	// The chain is missed only if nothing else vouches for the host.
	chain, chainFailure := readConfigMap(ctx, conn, "openshift-config-managed", ingressChain)
	var first Reading
	for i, host := range hosts {
		reading := askQuerier(ctx, conn, &remote.Route{Host: host, Authorities: chain["ca-bundle.crt"]}, readsPerLookUp)
		if reading.Failure == nil {
			return reading
		}
		if i == 0 {
			first = reading
		}
	}
	if first.Failure.Reason == remote.CertificateUntrusted && chainFailure != nil {
		return adviseOnLookUp(chainFailure)
	}
	return first
}

// askQuerier goes through cluster-proxy if route is nil.
func askQuerier(ctx context.Context, conn *remote.Conn, route *remote.Route, readsLeft int) Reading {
	var facts AlertFacts
	var failure *remote.Failure
	if route == nil {
		if facts, failure = queryAlerts(ctx, conn, querierServicePath+queryPath); failure != nil {
			return adviseOnClusterProxy(failure)
		}
	} else if failure = conn.AtRoute(ctx, *route, func(at *remote.Conn) (failure *remote.Failure) {
		facts, failure = queryAlerts(ctx, at, queryPath)
		return failure
	}); failure != nil {
		return adviseOnRoute(failure)
	}
	reading := Reading{Apply: func(f *Facts) { f.Alerts = facts }}
	if readsLeft > 1 {
		reading.Next = func(ctx context.Context, conn *remote.Conn) Reading { return askQuerier(ctx, conn, route, readsLeft-1) }
	}
	return reading
}

// queryAlerts keeps what an incomplete answer shows, since those alerts do fire.
func queryAlerts(ctx context.Context, conn *remote.Conn, path string) (facts AlertFacts, failure *remote.Failure) {
	severities, sawWatchdog := map[string]string{}, false
	request := remote.Request{Path: path, Query: url.Values{"query": {alertQuery}}, MaxBytes: maxAlertBytes}
	warned, failure := remote.Query(ctx, conn, request, func(alert *alertLabels) {
		if sawWatchdog = sawWatchdog || alert.isWatchdog(); !alert.counts() {
			return
		}
		// The choice must not depend on the order of the rows, and "critical" sorts before the other severities.
		name, severity := text.Name(alert.Name), text.Name(alert.Severity)
		if known := severities[name]; known == "" || severity != "" && severity < known {
			severities[name] = severity
		}
	})
	for _, name := range slices.Sorted(maps.Keys(severities)) {
		facts.Firing = append(facts.Firing, Alert{name, severities[name]})
	}
	switch {
	case warned:
		facts.Doubt = "The answer has warnings, so it may be partial. " + checkStack + " " + DoWithoutAlerts
	case !sawWatchdog:
		facts.Doubt = "The answer lacks " + watchdog + ", which always fires. " + checkStack + " " + DoWithoutAlerts
	}
	return facts, failure
}
