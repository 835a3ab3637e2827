// Command spokewatch labels Hive ClusterDeployments with what their spoke clusters report,
// places pods on spokes, and answers an operator's questions about the fleet.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

func main() {
	if err := newRootCommand().ExecuteContext(signals.SetupSignalHandler()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "spokewatch",
		Short:         "Upgrade, zone and etcd labels for the clusters of an OpenShift Hive hub",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		newSpokeCommand(),
		newHubCommand(),
		newVersionCommand(),
	)
	return root
}
