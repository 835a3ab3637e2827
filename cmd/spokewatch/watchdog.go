package main

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/hub/watchdog"
	"github.com/spokewatch/spokewatch/internal/lease"
)

func newWatchdogCommand() *cobra.Command {
	var daemon daemonFlags
	var options watchdog.Options
	cmd := &cobra.Command{
		Use:   "watchdog",
		Short: "Run the watchdog that marks clusters stale when no agent covers them",
		Long: `Run the watchdog on a hub. It reads the hub agents' Leases, and sets spokewatch.io/state=stale on each
current or partial cluster that no held Lease has covered for --stale-after. The facts stay.

Every agent on the hub must run with --leader-elect, and keep its Lease in --lease-namespace.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := daemon.setUp()
			if err != nil {
				return err
			}
			podNamespace, _ := lease.PodNamespace() // It is empty outside a pod.
			options.LeaseNamespace = cmp.Or(options.LeaseNamespace, podNamespace, lease.UsualNamespace)
			options.Metrics, options.HealthProbeAddress = daemon.metricsOptions(), daemon.healthAddress
			return watchdog.Run(cmd.Context(), config, options)
		},
	}
	flags := cmd.Flags()
	daemon.bind(flags)
	flags.StringVar(&options.LeaseNamespace, "lease-namespace", "", "Namespace of the agents' Leases. Defaults to the pod's, or else "+lease.UsualNamespace+".")
	flags.DurationVar(&options.StaleAfter, "stale-after", 5*time.Minute, "How long a cluster may go without an agent before it is stale.")
	flags.Float64Var(&options.WriteQPS, "write-qps", 20, "Patches a second, for the whole fleet.")
	return cmd
}
