package readiness_test

import (
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func TestEtcdNeedsAsManyMembersAsItsTopology(t *testing.T) {
	for topology, needed := range map[configv1.TopologyMode]int{
		configv1.HighlyAvailableTopologyMode: 3, configv1.HighlyAvailableArbiterMode: 3, "NotKnownYet": 3,
		configv1.DualReplicaTopologyMode: 2, configv1.SingleReplicaTopologyMode: 1, configv1.ExternalTopologyMode: 0,
	} {
		for members := 1; members <= 5; members++ {
			facts, want := troubledBy(), "true true"
			facts.Topology, facts.Etcd = &topology, &etcd.Operator{Members: members, Healthy: members}
			if members < needed {
				want = "false false EtcdUnhealthy"
			}
			if got := summary(newCluster().see(facts, defaults())); got != want {
				t.Errorf("%s with %d members: got %q, want %q", topology, members, got, want)
			}
		}
	}
}

func TestAMissingMemberIsNotForgottenWhileTheTopologyIsUnread(t *testing.T) {
	c, facts, resync := newCluster(), troubledBy(), defaults()
	facts.Etcd, resync.Resync = &etcd.Operator{Members: 2, Healthy: 2}, true
	c.see(facts, resync)
	facts.Topology = nil
	if got := summary(c.see(facts, resync)); got != "false false EtcdUnhealthy" {
		t.Errorf("got %q", got)
	}
}

func TestAReportedNodeGetsNoNewPatience(t *testing.T) {
	c, facts, resync := newCluster(), troubledBy(readiness.NodeNotReady), defaults()
	resync.Resync = true
	c.see(facts, defaults())

	joining := readiness.NotReadyNode("worker-2", false, start.Add(-time.Minute))
	facts.Nodes = new(joining.Merge(readiness.NotReadyNode("worker-1", false, start)))
	want := readiness.Subject{Name: "worker-1", Since: start.Add(-time.Hour)}
	if cause := c.see(facts, resync).Cause(readiness.NodeNotReady); cause == nil || len(cause.Subjects) != 1 || cause.Subjects[0] != want {
		t.Errorf("after its condition was dated afresh: %+v", cause)
	}
	facts.Nodes = &joining
	if got := summary(c.see(facts, resync)); got != "true true" {
		t.Errorf("once it is Ready: %q", got)
	}
}
