package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func TestAssistedInstallOnAHubThatGainsItsCRDLater(t *testing.T) {
	t.Parallel()
	scene := hub.NewScene(t)
	scene.Agent()
	cluster := scene.Add("c", nil, func(cd *hivev1.ClusterDeployment) {
		cd.Spec.Installed = false
		cd.Spec.ClusterInstallRef = &hivev1.ClusterInstallLocalReference{Group: "extensions.hive.openshift.io", Version: "v1beta1", Kind: "AgentClusterInstall", Name: "install"}
	})
	cluster.ExpectReport(report.Installing, "NotInstalled", `AgentClusterInstall "install": it was not found`)
	cluster.ExpectExactly(labels{"state": "installing"})

	_, err := hub.Kubectl(t.Context(), "apply", "-f", "testdata/agentclusterinstall-crd.yaml")
	must(t, err)
	for _, step := range []struct {
		controlPlane, arbiters int
		strategy               string
	}{
		{3, 0, "DelayedHAScalingStrategy"},
		{2, 0, "DelayedTwoNodeScalingStrategy"},
		{2, 1, "DelayedHAScalingStrategy"},
		{1, 0, "BootstrapInPlaceStrategy"},
	} {
		manifest := filepath.Join(t.TempDir(), "install.yaml")
		must(t, os.WriteFile(manifest, fmt.Appendf(nil, `apiVersion: extensions.hive.openshift.io/v1beta1
kind: AgentClusterInstall
metadata: {name: install, namespace: %s}
spec:
  provisionRequirements: {controlPlaneAgents: %d, arbiterAgents: %d}
`, scene.Namespace, step.controlPlane, step.arbiters), 0o600))
		wait.Eventually(t, func() error {
			_, err := hub.Kubectl(t.Context(), "apply", "-f", manifest)
			return err
		})
		cluster.ExpectExactly(labels{"state": "installing", "etcd-scaling-strategy": step.strategy})
	}
}
