package main

import (
	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/spoke/webhook"
)

func newSpokeCommand() *cobra.Command {
	var daemon daemonFlags
	var options webhook.Options
	cmd := &cobra.Command{
		Use:   "spoke",
		Short: "Run the webhook that places pods on a spoke",
		Long: `Run the mutating webhook that places pods on a spoke. It serves /mutate-pods.

A namespace opts in with either or both of these labels:

  spokewatch.io/enforce-zone   keep its pods in this zone; "auto" has one chosen
  spokewatch.io/zone-spread    "scope" or "ensure": spread each Deployment revision on its own`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := daemon.setUp()
			if err != nil {
				return err
			}
			options.Metrics = daemon.metricsOptions()
			options.HealthProbeBindAddress = daemon.healthAddress
			return webhook.Run(cmd.Context(), config, options)
		},
	}
	flags := cmd.Flags()
	daemon.bind(flags)
	flags.StringVar(&options.BindAddress, "webhook-bind-address", ":9443", "Address that serves /mutate-pods over TLS.")
	flags.StringVar(&options.CertDir, "cert-dir", "/etc/spokewatch/tls", "Directory with the webhook's tls.crt and tls.key, which are reloaded when they change.")
	flags.DurationVar(&options.ShutdownDelay, "shutdown-delay", 0, "How long to keep serving after SIGTERM, while API servers learn that this replica is going.")
	return cmd
}
