// Package webhook is `spokewatch spoke`: the mutating admission webhook that keeps a namespace's
// pods in one zone, and makes a Deployment's spreading count one revision only.
//
// Replicas share nothing but the API server. The first pod of a namespace that asks for a pin makes
// its replica choose a zone and store it on the namespace, on condition that the namespace has not
// changed since it was read. A replica that loses that race uses the winner's zone. From then on
// the pin is served from a watch, and only a pod that mounts a claim costs API calls.
//
// The changes to pods themselves are those of package spread.
package webhook
