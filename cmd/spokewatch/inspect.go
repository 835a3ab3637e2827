package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/status"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// inspection is what the agent would write for a cluster.
type inspection struct {
	Labels map[string]string `json:"labels"`
	Report report.Report     `json:"report"`
}

func newInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "Show the labels that one cluster would get, without a hub",
		Long: `Read the OpenShift cluster in the kubeconfig once, and show the labels and the report that
the hub agent would give it if it had no pin yet. It needs no hub and writes nothing.`,
		Example: `  # The cluster that you are logged in to
  spokewatch inspect

  # Only its labels, for a script
  spokewatch inspect --context prod-east -o json | jq .labels`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := newClientFlags()
	flags.Namespace = nil
	flags.bind(cmd)
	format := bindOutput(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		stdout, stderr := printersOf(cmd)
		config, err := flags.restConfig(stderr)
		if err != nil {
			return err
		}
		ctx, host := cmd.Context(), inventory.Host(config)
		if config.Timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, config.Timeout)
			defer cancel()
		}
		result, err := observe.Inspect(ctx, config)
		if errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("the cluster at %s was not read within %s", host, config.Timeout)
		}
		if err != nil {
			return err
		}
		answered := result.State == report.Current || result.State == report.Partial
		if format.Structured() {
			err = stdout.Encode(*format, inspection{result.Labels(), result})
		} else if answered {
			status.Describe(stdout, inventory.Cluster{State: result.State, Labels: result.Labels(), Report: &result})
			err = stdout.Err()
		}
		switch {
		case !answered:
			return fmt.Errorf("%s is %s: %s", host, result.State, result.Message)
		case err == nil && result.State == report.Partial:
			return exitError{fmt.Errorf("only part of the cluster at %s could be read; the state's message says why", host), exitNotCurrent}
		}
		return err
	}
	return cmd
}
