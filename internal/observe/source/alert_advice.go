package source

import "github.com/spokewatch/spokewatch/internal/observe/remote"

// DoWithoutAlerts is the way out of any trouble with alerts.
const DoWithoutAlerts = "To do without alerts, accept AlertFiring."

const (
	checkStack = "Check the pods in namespace openshift-monitoring."
	// Up to 4.14 the stack asks for the right to get any namespace. That opens other doors too, so it is not among ours.
	grantQueries = "Run spokewatch enroll again, or let the user get prometheuses/api k8s. Up to OpenShift 4.14, give it ClusterRole cluster-monitoring-view."
)

// withAdvice replaces the usual remedies, which are about an API server.
func withAdvice(failure *remote.Failure, advice string) Reading {
	advised := *failure
	advised.Advice = advice + " " + DoWithoutAlerts
	return Reading{Failure: &advised}
}

// adviseOnLookUp is for a request to the API server.
func adviseOnLookUp(failure *remote.Failure) Reading {
	if failure.Reason == remote.Forbidden {
		return withAdvice(failure, "Run spokewatch enroll again, or let the user "+(&Source{Rights: alertRights}).RightsInWords()+".")
	}
	return withAdvice(failure, failure.Remedy())
}

func adviseOnRoute(failure *remote.Failure) Reading {
	const route = "Route openshift-monitoring/" + querier
	switch failure.Reason {
	case remote.NoToken:
		return withAdvice(failure, failure.Remedy())
	case remote.Unauthorized, remote.Forbidden, remote.Redirected:
		// The proxy of older releases answers a token that it does not like with its login page.
		return withAdvice(failure, "The monitoring stack refuses the token. "+grantQueries)
	case remote.CertificateExpired, remote.CertificateUntrusted:
		return withAdvice(failure, "Check the certificate of "+route+", and ConfigMap openshift-config-managed/"+ingressChain+".")
	case remote.ServerError, remote.Throttled, remote.NotFound, remote.Garbled, remote.TooLarge, remote.InvalidValue:
		return withAdvice(failure, "Check "+route+", and the pods behind it.")
	}
	return withAdvice(failure, "Let spokewatch reach the host of "+route+" on port 443.")
}

func adviseOnClusterProxy(failure *remote.Failure) Reading {
	if failure.Reason == remote.Forbidden {
		return withAdvice(failure, "List Service openshift-monitoring/"+querier+" in the hub's ConfigMap cluster-proxy-exposed-services, if it is not there. "+grantQueries)
	}
	return withAdvice(failure, "Check the cluster-proxy add-on, and the pods in namespace openshift-monitoring.")
}
