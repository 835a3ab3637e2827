package observe

import (
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

func TestReplaceReadyOutlivesOnlyShortTroubleWithThePools(t *testing.T) {
	nodes := &zone.Cluster{}
	for _, name := range []string{"a", "b", "c"} {
		nodes.Groups = append(nodes.Groups, zone.Group{Count: 1, NodeState: zone.NodeState{Node: zone.Node{Etcd: true}, Name: name, Ready: true}})
	}
	type pools = readiness.Source[readiness.Pools]
	read, failing := pools{Facts: &readiness.Pools{}}, pools{Problem: "It timed out.", Passing: true}
	last, settings := report.Report{State: report.Current}, Settings{Now: time.Unix(1e9, 0), Policy: Policy{Grace: time.Minute}}
	for i, step := range []struct {
		after time.Duration
		pools pools
		want  readiness.Verdict
	}{
		{0, failing, readiness.Unknown},
		{0, read, readiness.Ready},
		{0, failing, readiness.Ready},
		{time.Minute, failing, readiness.Unknown},
		{0, read, readiness.Ready},
		{0, pools{}, readiness.Ready},
		{time.Minute, pools{}, readiness.Unknown},
		{0, read, readiness.Ready},
		{0, pools{Problem: "It is forbidden."}, readiness.Unknown},
	} {
		seen := Snapshot{
			Zones: nodes, EtcdHealth: &etcd.Health{}, Etcd: new(etcd.Decide(etcd.Cluster{Operator: etcd.Operator{Members: 3, Healthy: 3}})),
			Readiness: &readiness.Facts{Version: new(readiness.VersionOf(&configv1.ClusterVersion{})), Pools: step.pools},
		}
		settings.Now = settings.Now.Add(step.after)
		var waits Waits
		if last, waits = seen.Merge(last, settings); last.Replace.Ready != step.want {
			t.Errorf("step %d: got %+v, want %s", i, last.Replace, step.want)
		}
		settings.Timers = waits.Timers
	}
}
