package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/hub"
)

func newHubCommand() *cobra.Command {
	var daemon daemonFlags
	options := hub.DefaultOptions()
	cmd := &cobra.Command{
		Use:   "hub",
		Short: "Run the agent that labels a hub's ClusterDeployments",
		Example: `  # See what it would write, without writing anything
  spokewatch hub --dry-run --log-format text

  # Try it on a few clusters first
  spokewatch hub --selector env=staging`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := daemon.setUp()
			if err != nil {
				return err
			}
			// The heap is mostly connection buffers that live for hours and hold no pointers. Collecting
			// them is cheap, and Go's default would leave as much again unused.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(15)
			}
			// The runtime never frees what it samples for the heap profile, so it samples only when that can be read.
			if options.PprofAddress == "" || options.PprofAddress == "0" {
				runtime.MemProfileRate = 0
			}
			options.Metrics, options.HealthProbeAddress = daemon.metricsOptions(), daemon.healthAddress
			return hub.Run(cmd.Context(), config, options)
		},
	}
	daemon.bind(cmd.Flags())
	options.BindFlags(cmd.Flags())
	return cmd
}
