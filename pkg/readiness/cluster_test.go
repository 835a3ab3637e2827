package readiness_test

import (
	"encoding/json"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

var start = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func defaults() readiness.Settings {
	return readiness.Settings{Current: true, Settle: readiness.DefaultSettle, Grace: 30 * time.Second}
}

// cluster is what an agent hands from one decision to the next.
type cluster struct {
	status         *readiness.Status
	timers         *readiness.Timers
	now, lookAgain time.Time
}

func newCluster() *cluster { return &cluster{now: start} }

// see takes the status through JSON, as the report does.
func (c *cluster) see(facts readiness.Facts, settings readiness.Settings) *readiness.Status {
	decision := readiness.Decide(c.status, facts, settings, c.timers, c.now)
	encoded, err := json.Marshal(decision.Status)
	if err != nil {
		panic(err)
	}
	c.status, c.timers, c.lookAgain = *decode[*readiness.Status](string(encoded)), decision.Timers, decision.LookAgain
	return c.status
}

func decode[T any](text string) *T {
	value := new(T)
	if err := json.Unmarshal([]byte(text), value); err != nil {
		panic(err)
	}
	return value
}

func clusterVersion(running string, offered ...string) *configv1.ClusterVersion {
	version := &configv1.ClusterVersion{Spec: configv1.ClusterVersionSpec{Channel: "stable-4.19"}}
	version.Status.History = []configv1.UpdateHistory{{State: configv1.CompletedUpdate, Version: running}}
	for _, release := range offered {
		version.Status.AvailableUpdates = append(version.Status.AvailableUpdates, configv1.Release{Version: release})
	}
	return version
}

// troubledBy is a 4.18 cluster, wholly read and with releases of both kinds on offer, on which these causes hold.
func troubledBy(causes ...readiness.Name) readiness.Facts {
	about := func(cause readiness.Name, name string) []readiness.Subject {
		if !slices.Contains(causes, cause) {
			return nil
		}
		return []readiness.Subject{{Name: name, Since: start.Add(-time.Hour)}}
	}
	version, members := clusterVersion("4.18.9", "4.18.10", "4.19.3"), etcd.Operator{Members: 3, Healthy: 3}
	set := func(kind configv1.ClusterStatusConditionType, status configv1.ConditionStatus) {
		version.Status.Conditions = append(version.Status.Conditions, configv1.ClusterOperatorStatusCondition{Type: kind, Status: status})
	}
	apis, _ := readiness.NewAPIs("v1.31.2")
	for _, cause := range causes {
		switch cause {
		case readiness.Overrides:
			version.Spec.Overrides = []configv1.ComponentOverride{{Name: "console", Unmanaged: true}}
		case readiness.NotUpgradeable:
			set("Upgradeable", "False")
		case readiness.Updating:
			set("Progressing", "True")
		case readiness.Failing:
			set("Failing", "True")
		case readiness.ReleaseRejected:
			set("ReleaseAccepted", "False")
		case readiness.EtcdUnhealthy:
			members.Healthy = 2
		case readiness.RemovedAPIs:
			apis = apis.With(calledAPI("1.32", `{"requestCount":1,"byUser":[{"username":"alice","requestCount":1}]}`))
		}
	}
	facts := readiness.Facts{
		Version: new(readiness.VersionOf(version)), Topology: new(configv1.HighlyAvailableTopologyMode),
		Nodes: &readiness.Nodes{Others: about(readiness.NodeNotReady, "worker-1")}, Etcd: &members,
	}
	facts.Operators.Facts = &readiness.Operators{Unhealthy: about(readiness.OperatorUnhealthy, "dns"), NotUpgradeable: about(readiness.OperatorNotUpgradeable, "storage")}
	facts.Pools.Facts = &readiness.Pools{
		Updating: about(readiness.PoolUpdating, "worker"), Paused: about(readiness.PoolPaused, "infra"), Degraded: about(readiness.PoolDegraded, "worker"),
	}
	facts.Gates.Facts = &readiness.Gates{Unacknowledged: about(readiness.AdminAck, "ack-4.18-look")}
	facts.Budgets.Facts = &readiness.Budgets{Blocking: about(readiness.DrainBlocked, "shop/db")}
	facts.APIs.Facts = &apis
	return facts
}

// calledAPI has one entry for one API server, in an hour of the last day.
func calledAPI(removedIn, node string) *readiness.APIObject {
	return decode[readiness.APIObject](`{"metadata":{"name":"old.v1beta1.example.com"},"spec":{"numberOfUsersToReport":1},
		"status":{"removedInRelease":"` + removedIn + `","last24h":[{},{"byNode":[` + node + `]}]}}`)
}
