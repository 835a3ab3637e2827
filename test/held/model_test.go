package held

import (
	"fmt"

	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

// layouts are the zones of the three control-plane nodes, with the zone labels that each must lead to.
var layouts = []struct {
	zones  []string
	labels testbed.Labels
}{
	{[]string{"a", "a", "a"}, testbed.Labels{"zone/a": "quorum", "survives-zone-loss": "false"}},
	{[]string{"b", "b", "b"}, testbed.Labels{"zone/b": "quorum", "survives-zone-loss": "false"}},
	{[]string{"a", "b", "b"}, testbed.Labels{"zone/a": "control-plane", "zone/b": "quorum", "survives-zone-loss": "false"}},
	{[]string{"a", "b", "c"}, testbed.Labels{"zone/a": "control-plane", "zone/b": "control-plane", "zone/c": "control-plane", "survives-zone-loss": "true"}},
}

const threeZones = 3

// model is the truth about one cluster. It works out the right labels without the product's code.
type model struct {
	name string
	// identity is in every version and reason, so that a fact on the wrong cluster shows.
	identity int

	layout, patch, blocker int
	degraded, delayed      bool

	timer   *gateTimer
	spoke   *simulator.Spoke
	cluster *testbed.Cluster
}

func (m *model) register(scene *testbed.Scene) {
	m.spoke = scene.Simulate(m.objects())
	m.cluster = scene.Add(m.name, nil, func(cd *hivev1.ClusterDeployment) { cd.Labels[identityLabel] = fmt.Sprint(m.identity) })
	m.cluster.SetKubeconfig(m.spoke.Kubeconfig())
}

// mustClose lists the gates that may not be open, given what the spoke really holds.
func (m *model) mustClose() (closed []string) {
	if m.blocker > 0 {
		closed = append(closed, "upgradeable", "upgrade-ready")
	}
	if m.degraded {
		closed = append(closed, "etcd-safe-to-scale", "upgrade-ready", "patch-ready", "replace-ready")
	}
	return closed
}

func (m *model) version() string { return fmt.Sprintf("4.%d.%d", m.identity, m.patch) }

func (m *model) patchTarget() string { return fmt.Sprintf("4.%d.9999", m.identity) }

func (m *model) upgradeTarget() string { return fmt.Sprintf("4.%d.0", m.identity+1) }

func (m *model) reason() string { return fmt.Sprintf("Cluster%dReason%d", m.identity, m.blocker) }

func (m *model) objects() *fixture.Spoke {
	objects := fixture.NewSpoke(configv1.HighlyAvailableTopologyMode, layouts[m.layout].zones...).Running(m.version()).Offered(m.patchTarget(), m.upgradeTarget())
	objects.Version.Spec.ClusterID = configv1.ClusterID(fmt.Sprintf("00000000-0000-4000-8000-%012d", m.identity))
	if m.blocker > 0 {
		objects.Blocked(m.reason(), "Because of "+m.reason(), "storage")
	}
	if m.degraded {
		objects.WithMembers("2 of 3 members are available, master-0 is unhealthy")
	}
	if m.delayed {
		objects.Delayed()
	}
	return objects
}

// wantLabels takes the pin that the cluster has, since that depends on which moments the agent saw.
func (m *model) wantLabels(pin string) testbed.Labels {
	want := testbed.Labels{
		"state": "current", "version": m.version(), "minor-version": fmt.Sprintf("4.%d", m.identity), "updating": "false", "upgradeable": "true",
		"topology": "HighlyAvailable", "etcd-scaling-strategy": "HAScalingStrategy", "etcd-safe-to-scale": "true", "replace-ready": "true",
		"upgrade-ready": "true", "upgrade-target": m.upgradeTarget(), "patch-ready": "true", "patch-target": m.patchTarget(),
		"channel": "stable-4.19", "update-state": "idle",
	}.With(layouts[m.layout].labels)
	if m.blocker > 0 {
		want = want.With(testbed.BlockedLabels(m.reason(), "storage"))
	}
	if m.degraded {
		want = want.With(testbed.LostMemberLabels())
	}
	if m.delayed {
		want["etcd-scaling-strategy"] = "DelayedHAScalingStrategy"
	}
	zones := layouts[m.layout].zones
	oneZone := zones[0] == zones[2]
	switch {
	case m.layout == threeZones, pin == "" && !oneZone:
		want["zone-state"] = "multi-zone"
	case pin == "", oneZone && pin == zones[0]:
		want["zone-state"], want["pinned-zone"] = "pinned", zones[0]
	default:
		want["zone-state"], want["pinned-zone"] = "drifted", pin
	}
	return want
}
