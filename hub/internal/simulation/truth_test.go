package simulation

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// truth is all that is so on one spoke at one time.
type truth struct {
	id, version, zone string
	// causes are the names of those that hold. The slice is never changed.
	causes []string
	// beats changes only what no label or subject depends on.
	beats int
	// workers are the JSON of more nodes, and pool replaces that of the pool. The model knows nothing of either.
	workers []string
	pool    string
}

func (t truth) has(cause string) bool { return slices.Contains(t.causes, cause) }

// either picks the text for when a cause holds, or the one for when it does not.
func (t truth) either(cause, holds, absent string) string {
	if t.has(cause) {
		return holds
	}
	return absent
}

// resource is one thing that a spoke serves. The model calls it a source.
type resource struct {
	name, path string
	// single is true of one object, and false of a list.
	single, watched, required bool
	// gates are those that need it, beside the ones that need every required resource.
	gates []string
	// cause is the one that it can show, if any.
	cause string
	// objects returns the JSON of each object, or nothing for a single one that does not exist.
	objects func(truth) []string
}

const (
	upgradeReady = "spokewatch.io/upgrade-ready"
	patchReady   = "spokewatch.io/patch-ready"
	replaceReady = "spokewatch.io/replace-ready"
	upgradeable  = "spokewatch.io/upgradeable"
	safeToScale  = "spokewatch.io/etcd-safe-to-scale"
	stateLabel   = "spokewatch.io/state"
	pinLabel     = "spokewatch.io/pinned-zone"
	versionLabel = "spokewatch.io/version"
	causePrefix  = "cause.spokewatch.io/"
	reportKey    = "spokewatch.io/report"

	longAgo = `"lastTransitionTime":"1999-01-01T00:00:00Z"`
)

var gates = []string{upgradeReady, patchReady, replaceReady, upgradeable, safeToScale}

// closedBy has the gates that each cause closes.
var closedBy = map[string][]string{
	"NotUpgradeable":      {upgradeReady, upgradeable},
	"NodeNotReady":        {upgradeReady, patchReady, replaceReady},
	"EtcdUnhealthy":       {upgradeReady, patchReady, replaceReady, safeToScale},
	"OperatorUnhealthy":   {upgradeReady, patchReady},
	"PoolPaused":          {upgradeReady, patchReady},
	"VersionOperatorDown": {upgradeReady, patchReady},
	"DrainBlocked":        {upgradeReady, patchReady},
}

func (r *resource) neededBy(gate string) bool { return r.required || slices.Contains(r.gates, gate) }

func one(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

var (
	versions = &resource{name: "ClusterVersion", path: "/apis/config.openshift.io/v1/clusterversions", watched: true, required: true, cause: "NotUpgradeable",
		objects: func(t truth) []string {
			return one(`{"metadata":{"name":"version"},"spec":{"clusterID":%q,"channel":"stable-4.19"},"status":{"desired":{"version":%q},
				"availableUpdates":[{"version":"4.18.999"},{"version":"4.19.3"}],"conditions":[%s]}}`,
				t.id, t.version, t.either("NotUpgradeable", `{"type":"Upgradeable","status":"False","reason":"Broken","message":"It is broken."}`, ""))
		}}
	nodes = &resource{name: "Nodes", path: "/api/v1/nodes", watched: true, required: true, cause: "NodeNotReady",
		objects: func(t truth) (all []string) {
			for i, ready := range []string{t.either("NodeNotReady", "Unknown", "True"), "True", "True"} {
				all = append(all, fmt.Sprintf(`{"metadata":{"name":"master-%d","labels":{"node-role.kubernetes.io/master":"","topology.kubernetes.io/zone":%q},
					"annotations":{"beats":"%d"}},"status":{"conditions":[{"type":"Ready","status":%q,%s}]}}`, i, t.zone, t.beats, ready, longAgo))
			}
			return append(all, t.workers...)
		}}
	etcds = &resource{name: "Etcd", path: "/apis/operator.openshift.io/v1/etcds", watched: true, required: true, cause: "EtcdUnhealthy",
		objects: func(t truth) []string {
			return one(`{"metadata":{"name":"cluster"},"status":{"latestAvailableRevision":1,"conditions":[{"type":"EtcdMembersAvailable","status":"True","message":%q}]}}`,
				t.either("EtcdUnhealthy", "2 of 3 members are available, master-1 is unhealthy", "3 members are available"))
		}}
	infrastructure = &resource{name: "Infrastructure", path: "/apis/config.openshift.io/v1/infrastructures/cluster", single: true, required: true,
		objects: func(truth) []string {
			return one(`{"apiVersion":"config.openshift.io/v1","kind":"Infrastructure","metadata":{"name":"cluster"},"status":{"controlPlaneTopology":"HighlyAvailable"}}`)
		}}
	namespace = &resource{name: "Namespace", path: "/api/v1/namespaces/openshift-etcd", single: true, required: true,
		objects: func(truth) []string {
			return one(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"openshift-etcd"}}`)
		}}
	operators = &resource{name: "ClusterOperators", path: "/apis/config.openshift.io/v1/clusteroperators", watched: true, cause: "OperatorUnhealthy",
		gates: []string{upgradeReady, patchReady},
		objects: func(t truth) []string {
			return one(`{"metadata":{"name":"dns"},"status":{"conditions":[{"type":"Available","status":%q,"message":"beat %d",%s}]}}`,
				t.either("OperatorUnhealthy", "False", "True"), t.beats, longAgo)
		}}
	pools = &resource{name: "MachineConfigPools", path: "/apis/machineconfiguration.openshift.io/v1/machineconfigpools", watched: true, cause: "PoolPaused",
		gates: []string{upgradeReady, patchReady, replaceReady},
		objects: func(t truth) []string {
			if t.pool != "" {
				return []string{t.pool}
			}
			return one(`{"metadata":{"name":"worker"},"spec":{"paused":%s},"status":{"machineCount":%d}}`, t.either("PoolPaused", "true", "false"), 1+t.beats)
		}}
	adminGates = &resource{name: "AdminGates", path: "/api/v1/namespaces/openshift-config-managed/configmaps/admin-gates", single: true,
		gates:   []string{upgradeReady},
		objects: func(truth) []string { return one(`{"metadata":{"name":"admin-gates"}}`) }}
	budgets = &resource{name: "PodDisruptionBudgets", path: "/apis/policy/v1/poddisruptionbudgets", cause: "DrainBlocked",
		gates: []string{upgradeReady, patchReady},
		objects: func(t truth) []string {
			return one(`{"metadata":{"namespace":"shop","name":"db"},"status":{"currentHealthy":1,"disruptionsAllowed":%s,"conditions":[{"type":"DisruptionAllowed","status":%q,%s}]}}`,
				t.either("DrainBlocked", "0", "1"), t.either("DrainBlocked", "False", "True"), longAgo)
		}}
	requestCounts = &resource{name: "APIRequestCounts", path: "/apis/apiserver.openshift.io/v1/apirequestcounts",
		gates:   []string{upgradeReady},
		objects: func(truth) []string { return nil }}
	versionLease = &resource{name: "VersionOperatorLease", path: "/apis/coordination.k8s.io/v1/namespaces/openshift-cluster-version/leases/version", single: true,
		cause: "VersionOperatorDown", gates: []string{upgradeReady, patchReady},
		objects: func(t truth) []string {
			return one(`{"metadata":{"name":"version"},"spec":{"renewTime":%q}}`,
				t.either("VersionOperatorDown", "1999-01-01T00:00:00.000000Z", time.Now().UTC().Format(metav1.RFC3339Micro)))
		}}
	apiServer = &resource{name: "AdmissionWebhooks", path: "/apis/operator.openshift.io/v1/kubeapiservers/cluster", single: true,
		gates:   []string{upgradeReady, patchReady},
		objects: func(truth) []string { return one(`{"metadata":{"name":"cluster"}}`) }}
	voters = &resource{name: "EtcdEndpoints", path: "/api/v1/namespaces/openshift-etcd/configmaps/etcd-endpoints", single: true,
		gates: []string{replaceReady},
		objects: func(truth) []string {
			return one(`{"metadata":{"name":"etcd-endpoints"},"data":{"a":"","b":"","c":""}}`)
		}}
	// No spoke here has a monitoring stack, so only the look-up of its Route can fail.
	monitoringRoute = &resource{name: "Alerts", path: "/apis/route.openshift.io/v1/namespaces/openshift-monitoring/routes/thanos-querier", single: true,
		gates:   []string{upgradeReady, patchReady},
		objects: func(truth) []string { return nil }}

	resources = []*resource{versions, nodes, etcds, infrastructure, namespace, operators, pools, adminGates, budgets, requestCounts, versionLease, apiServer, voters, monitoringRoute}
)
