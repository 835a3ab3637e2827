package checks

import (
	"fmt"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// EtcdUnhealthy holds while an etcd member is unhealthy or missing.
const EtcdUnhealthy readiness.Name = "EtcdUnhealthy"

var etcdUnhealthy = &check{
	name:   EtcdUnhealthy,
	needs:  []*source.Source{source.Etcd, source.Infrastructure},
	advice: "Restore or replace the unhealthy or missing members: oc describe etcd cluster",
	find: func(c *cluster) []readiness.Subject {
		switch members, fewest := c.Etcd.Members, fewestMembers(c.Topology); {
		case c.Hosted():
		case c.Etcd.Healthy < members:
			return []readiness.Subject{{Name: "etcd", Detail: fmt.Sprintf("%d of %d members are healthy", c.Etcd.Healthy, members)}}
		case members > 0 && members < fewest && c.knowsTopology():
			// Once a dead member is removed, the operator calls those that are left all available.
			return []readiness.Subject{{Name: "etcd", Detail: fmt.Sprintf("it has %d of the %d members that its topology needs", members, fewest)}}
		}
		return nil
	},
	unclear: func(f *source.Facts) string {
		switch {
		case f.Hosted() || f.SingleNode():
		case f.Etcd.Members == 0:
			return "The etcd operator gives no member counts."
		case f.Etcd.CountsFrozen:
			return "The etcd operator's member controller is degraded, so its counts may be old."
		}
		return ""
	},
}

// fewestMembers is how many etcd members a whole control plane has at least.
func fewestMembers(topology configv1.TopologyMode) int {
	switch topology {
	case configv1.SingleReplicaTopologyMode:
		return 1
	case configv1.DualReplicaTopologyMode:
		return 2
	}
	return 3
}
