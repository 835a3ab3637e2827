package quorum_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func ExampleDecide() {
	status := quorum.Decide(quorum.Cluster{Topology: configv1.DualReplicaTopologyMode, Operator: quorum.Operator{Members: 2, Healthy: 1}})
	fmt.Println(status.Strategy, status.SafeToScale)
	// Output: TwoNodeScalingStrategy false
}

func TestStrategy(t *testing.T) {
	for topology, want := range map[configv1.TopologyMode][2]string{
		"SingleReplica":          {"UnsafeScalingStrategy 2 false", "UnsafeScalingStrategy 2 false"},
		"DualReplica":            {"TwoNodeScalingStrategy 3 true", "DelayedTwoNodeScalingStrategy 2 true"},
		"HighlyAvailable":        {"HAScalingStrategy 4 true", "DelayedHAScalingStrategy 3 true"},
		"HighlyAvailableArbiter": {"HAScalingStrategy 4 true", "DelayedHAScalingStrategy 3 true"},
		"":                       {"HAScalingStrategy 4 false", "DelayedHAScalingStrategy 3 false"},
		"SomethingNew":           {"HAScalingStrategy 4 false", "DelayedHAScalingStrategy 3 false"},
	} {
		for i, delayed := range []bool{false, true} {
			status := quorum.Decide(quorum.Cluster{Topology: topology, Delayed: delayed})
			if got := fmt.Sprint(status.Labels()[wellknown.LabelEtcdScalingStrategy], " ", status.BootstrapMembers, " ", status.Defragmentation); got != want[i] {
				t.Errorf("%q, delayed %t: got %q, want %q", topology, delayed, got, want[i])
			}
		}
	}
	hosted := quorum.Decide(quorum.Cluster{Topology: "External", Operator: quorum.Operator{UnsafeOverride: true}}).Labels()
	if diff := cmp.Diff(map[string]string{wellknown.LabelTopology: "External"}, hosted); diff != "" {
		t.Errorf("a hosted cluster (-want +got):\n%s", diff)
	}
}

func TestIsDelayed(t *testing.T) {
	for key, want := range map[string]bool{"openshift.io/delayed-bootstrap": true, "openshift.io/delayed-ha-bootstrap": true, "openshift.io/other": false} {
		if got := quorum.IsDelayed(map[string]string{key: "false"}); got != want {
			t.Errorf("%s: got %t", key, got)
		}
	}
}

func etcdObject(message string) *operatorv1.Etcd {
	object := &operatorv1.Etcd{}
	object.Status.LatestAvailableRevision = 3
	object.Status.NodeStatuses = []operatorv1.NodeStatus{{CurrentRevision: 3}}
	object.Status.Conditions = []operatorv1.OperatorCondition{
		{Type: "EtcdMembersAvailable", Status: "True", Message: message},
		{Type: "EtcdMembersControllerDegraded", Status: "False"},
	}
	return object
}

func TestSafeToScale(t *testing.T) {
	frozen := func(e *operatorv1.Etcd) { e.Status.Conditions[1].Status = "True" }
	const ha, dual, single, healthy = "HighlyAvailable", "DualReplica", "SingleReplica", "3 members are available"
	for _, test := range []struct {
		topology configv1.TopologyMode
		message  string
		change   func(*operatorv1.Etcd)
		want     etcd.Safety
	}{
		{ha, healthy, nil, "true"},
		{ha, "2 of 3 members are available, a is unhealthy", nil, "false"},
		{ha, "2 members are available", nil, "false"},
		{ha, "1 members are available", nil, "false"},
		{ha, "3 of 4 members are available, a has not started", nil, "false"},
		{ha, "4 members are available", nil, "true"},
		{ha, "4 of 5 members are available, a is unhealthy", nil, "true"},
		{ha, "3 of 5 members are available, a is unhealthy, b is unhealthy", nil, "false"},
		{ha, "0 of 3 members are available, a is unhealthy", nil, "false"},
		{dual, "2 members are available", nil, "true"},
		{dual, "1 of 2 members are available, a is unhealthy", nil, "false"},
		{dual, "1 members are available", nil, "false"},
		{dual, "2 of 3 members are available, a has not started", nil, "false"},
		{dual, healthy, nil, "true"},
		{single, "", frozen, "true"},
		{ha, "", nil, "unknown"},
		{ha, "at least 3 members are available", nil, "unknown"},
		{ha, "4 of 3 members are available", nil, "unknown"},
		{ha, "99999999999999999999 members are available", nil, "unknown"},
		{ha, healthy, frozen, "unknown"},
		{ha, healthy, func(e *operatorv1.Etcd) { e.Status.Conditions = nil }, "unknown"},
		{ha, healthy, func(e *operatorv1.Etcd) { e.Status.LatestAvailableRevision, e.Status.NodeStatuses = 0, nil }, "unknown"},
		{dual, "2 members are available", func(e *operatorv1.Etcd) { e.Status.LatestAvailableRevision = 4 }, "unknown"},
	} {
		object := etcdObject(test.message)
		if test.change != nil {
			test.change(object)
		}
		operator, err := quorum.ReadOperator(object)
		if got := quorum.Decide(quorum.Cluster{Topology: test.topology, Operator: operator}); err != nil || got.SafeToScale != test.want {
			t.Errorf("%s, %q: got %s (%v), want %s", test.topology, test.message, got.SafeToScale, err, test.want)
		}
	}
	got := quorum.Decide(quorum.Cluster{Operator: quorum.Operator{Members: 5, Healthy: 4}}).Members
	if want := (etcd.Members{Total: 5, Healthy: 4, Quorum: 3, ToleratedFailures: 1}); *got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestUnsafeOverride(t *testing.T) {
	const key = `{"useUnsupportedUnsafeNonHANonProductionUnstableEtcd": `
	for overrides, want := range map[string]string{
		"": "false", "null": "false", `{"other": true}`: "false", "[]": "error",
		key + "true }": "true", key + "false}": "false", key + `"1"}`: "true", key + `"False"}`: "false",
		key + "null}": "false", key + "1}": "false", key + `"yes"}`: "error", key + `""}`: "error",
	} {
		object := etcdObject("")
		object.Spec.UnsupportedConfigOverrides.Raw = []byte(overrides)
		operator, err := quorum.ReadOperator(object)
		got := fmt.Sprint(operator.UnsafeOverride)
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", overrides, got, want)
		}
	}
}

func TestDecideInstall(t *testing.T) {
	for install, want := range map[quorum.Install]etcd.Strategy{
		{ControlPlaneReplicas: 1, BootstrapInPlace: true, Delayed: true}: "BootstrapInPlaceStrategy",
		{ControlPlaneReplicas: 3, BootstrapInPlace: true}:                "HAScalingStrategy",
		{ControlPlaneReplicas: 2}:                                        "TwoNodeScalingStrategy",
		{ControlPlaneReplicas: 2, Delayed: true}:                         "DelayedTwoNodeScalingStrategy",
		{ControlPlaneReplicas: 2, ArbiterReplicas: 1}:                    "HAScalingStrategy",
		{ControlPlaneReplicas: 2, ArbiterReplicas: 1, Delayed: true}:     "DelayedHAScalingStrategy",
		{ControlPlaneReplicas: 1, Delayed: true}:                         "DelayedHAScalingStrategy",
		{ControlPlaneReplicas: 1}:                                        "UnsafeScalingStrategy",
		{ControlPlaneReplicas: 5}:                                        "HAScalingStrategy",
	} {
		if diff := cmp.Diff(map[string]string{wellknown.LabelEtcdScalingStrategy: string(want)}, quorum.DecideInstall(install).Labels()); diff != "" {
			t.Errorf("%+v (-want +got):\n%s", install, diff)
		}
	}
}

const secret = "hunter2"

var installConfigs = map[string]string{
	"baseDomain: example.com":                                         "{3 0 false false}",
	"controlPlane:\n  name: master\n  replicas:\n":                    "{3 0 false false}",
	"controlPlane: {replicas: 1}\nbootstrapInPlace: {}":               "{1 0 true false}",
	"---\n# two\ncontrolPlane: {replicas: 2}\narbiter: {replicas: 1}": "{2 1 false false}",
	"\ufeffcontrolPlane:\r\n  replicas: 2\r\n":                        "{2 0 false false}",
	"\ufeff{\r\n\t\"controlPlane\": {\"replicas\": 2}\r\n}":           "{2 0 false false}",
	"\xff\xfea\x00:\x00 \x001\x00":                                    "{3 0 false false}",
	"":                                                                "empty",
	"- " + secret:                                                     "not a YAML mapping",
	"a: b\n c: " + secret:                                             "near line 2",
	"a: *" + secret:                                                   "not valid YAML",
	"controlPlane: {replicas: " + secret + "}":                        "controlPlane.replicas",
	"controlPlane: {replicas: 0}":                                     "controlPlane.replicas",
	"arbiter: {replicas: 1.5}":                                        "arbiter.replicas",
}

func TestParseInstallConfig(t *testing.T) {
	for config, want := range installConfigs {
		install, err := quorum.ParseInstallConfig([]byte(config))
		if got := fmt.Sprint(install, err); !strings.Contains(got, want) || strings.Contains(got, secret) {
			t.Errorf("%q: got %s, want %s", config, got, want)
		}
	}
	if _, err := quorum.ParseInstallConfig(make([]byte, 512<<10+1)); err == nil || !strings.Contains(err.Error(), "512 KiB") {
		t.Errorf("got %v, want the limit named", err)
	}
}

func FuzzParseInstallConfig(f *testing.F) {
	for config := range installConfigs {
		f.Add([]byte(config))
	}
	f.Fuzz(func(t *testing.T, config []byte) {
		install, err := quorum.ParseInstallConfig(config)
		if err != nil && strings.Contains(err.Error(), secret) || err == nil && (install.ControlPlaneReplicas < 1 || quorum.DecideInstall(install).Strategy == "") {
			t.Errorf("got %+v, %v", install, err)
		}
	})
}

func FuzzReadOperator(f *testing.F) {
	f.Add("2 of 3 members are available, a is unhealthy", []byte(`{"useUnsupportedUnsafeNonHANonProductionUnstableEtcd":"true"}`))
	f.Fuzz(func(t *testing.T, message string, overrides []byte) {
		object := etcdObject(message)
		object.Spec.UnsupportedConfigOverrides.Raw = overrides
		operator, _ := quorum.ReadOperator(object)
		safe := quorum.Decide(quorum.Cluster{Operator: operator}).SafeToScale == etcd.Safe
		if operator.Healthy < 0 || operator.Healthy > operator.Members || safe && operator.Healthy < 3 {
			t.Errorf("got %+v, safe: %t", operator, safe)
		}
	})
}
