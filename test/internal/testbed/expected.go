package testbed

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
)

// ThreeZoneLabels are what fixture.ThreeZone must be given.
func ThreeZoneLabels() Labels {
	return Labels{
		"state": "current", "upgradeable": "true", "version": "4.18.9", "minor-version": "4.18", "updating": "false",
		"zone-state": "multi-zone", "survives-zone-loss": "true",
		"zone/us-east-1a": "control-plane", "zone/us-east-1b": "control-plane", "zone/us-east-1c": "control-plane",
		"topology": "HighlyAvailable", "etcd-scaling-strategy": "HAScalingStrategy", "etcd-safe-to-scale": "true", "replace-ready": "true",
		"upgrade-ready": "true", "upgrade-target": "4.19.3", "patch-ready": "no-target", "channel": "stable-4.19", "update-state": "idle",
	}
}

// SingleZoneLabels are what fixture.SingleZone must be given.
func SingleZoneLabels(zone string) Labels {
	return ThreeZoneLabels().
		With(Labels{"zone/us-east-1a": "", "zone/us-east-1b": "", "zone/us-east-1c": ""}).
		With(Labels{"zone-state": "pinned", "pinned-zone": zone, "survives-zone-loss": "false", "zone/" + zone: "quorum"})
}

// BlockedLabels are the changes that fixture.Blocked makes, with these operators.
func BlockedLabels(reason string, operators ...string) Labels {
	cause := "cause/NotUpgradeable"
	if len(operators) > 0 {
		cause = "cause/OperatorNotUpgradeable"
	}
	return Labels{"upgradeable": "false", "upgrade-blocker": reason, "hive": "true", "upgrade-ready": "false", cause: "act"}
}

// HeldBackBy are the changes that causes make which hold back both kinds of update.
func HeldBackBy(causes ...readiness.Name) Labels {
	labels := Labels{"upgrade-ready": "false", "patch-ready": "false"}
	for _, cause := range causes {
		if labels["cause/"+string(cause)] = "act"; cause == checks.Updating || cause == checks.PoolUpdating {
			labels["cause/"+string(cause)] = "wait"
		}
	}
	return labels
}

// LostMemberLabels are the changes that an unhealthy etcd member makes to a cluster of three.
func LostMemberLabels() Labels {
	return HeldBackBy(checks.EtcdUnhealthy).With(Labels{"etcd-safe-to-scale": "false", "replace-ready": "false"})
}

// RunWithHub is the body of a TestMain: it sets *hub, runs the tests, and returns the exit code.
func RunWithHub(m *testing.M, hub **Hub, moreCRDs ...controlplane.CRDs) int {
	var err error
	if *hub, err = StartHub(context.Background(), moreCRDs...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	code := m.Run()
	if err := (*hub).Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return code
}
