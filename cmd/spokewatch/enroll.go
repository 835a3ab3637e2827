package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/enroll"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/spoke/account"
)

func newEnrollCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enroll [NAME...]",
		Short: "Give the agent a read-only account on each cluster",
		Long: `Make a read-only service account on each selected cluster, using the admin kubeconfig that Hive
keeps for it, and store a kubeconfig for that account on the hub, in the cluster's namespace. An
agent with the same --credentials-secret then needs no other Secret.

Run it again to renew the tokens. This machine must be able to reach the clusters' API servers.

A ManagedCluster with no ClusterDeployment gets a ManagedServiceAccount and a ClusterPermission
instead, from which Open Cluster Management makes the account and keeps the Secret.`,
		Example: `  # See who would be enrolled, and who would fail
  spokewatch enroll -A --dry-run

  # Enroll the fleet, or renew its tokens
  spokewatch enroll -A

  # Mend only what needs it, as the enroller's CronJob does
  spokewatch enroll -A --if-needed

  # End every token that one cluster was given
  spokewatch enroll prod-east -n prod-east --remove`,
	}
	var options enroll.Options
	flags := bindSelection(cmd)
	flags.bindWrites(cmd, &options.WriteQPS)
	cmd.Flag("write-qps").Usage = "Clusters to start on each second."
	cmd.Flags().StringVar((*string)(&options.Secret), "credentials-secret", account.Name, "The Secret to store in each cluster's namespace. {name} stands for the cluster's name.")
	cmd.Flags().DurationVar(&options.Duration, "duration", 90*24*time.Hour, "How long each token lasts.")
	cmd.Flags().BoolVar(&options.IfNeeded, "if-needed", false, "Leave alone each cluster whose credentials work, are up to date, and have over half their life left.")
	cmd.Flags().BoolVar(&options.Remove, "remove", false, "Delete the accounts and their Secrets instead.")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "Connect to each cluster and say what would happen, but change nothing.")
	cmd.Flags().BoolVar(&options.Endpoint.AllowInsecureTLS, "insecure-allow-skip-tls-verify", false, "Accept admin kubeconfigs that set insecure-skip-tls-verify.")
	cmd.Flags().BoolVar(&options.Endpoint.AllowProxyURL, "insecure-allow-proxy-url", false, "Accept admin kubeconfigs that set proxy-url.")
	completeArguments(cmd, flags.clusterNames)
	beforeRun(cmd, func() error {
		switch {
		case len(validation.IsDNS1123Subdomain(options.Secret.For("a"))) > 0:
			return fmt.Errorf("--credentials-secret %q is not the name of a Secret; only {name} may stand for something", options.Secret)
		case options.Duration < 10*time.Minute || options.Duration > 87600*time.Hour:
			// The API server refuses a shorter token.
			return errors.New("--duration must be from 10m to 87600h, which is ten years")
		case options.Remove && cmd.Flag("duration").Changed:
			return errors.New("give either --duration or --remove")
		case options.Remove && options.IfNeeded:
			return errors.New("give either --if-needed or --remove")
		}
		return nil
	})
	cmd.RunE = func(cmd *cobra.Command, names []string) error { return runEnroll(cmd, flags, names, options) }
	return cmd
}

func runEnroll(cmd *cobra.Command, flags *selectionFlags, names []string, options enroll.Options) error {
	s, err := flags.connect(cmd, names...)
	if err != nil {
		return err
	}
	found, err := s.hub.Find(cmd.Context(), s.Selection)
	if err != nil {
		return err
	}
	// A cluster can be enrolled before any agent follows it.
	if s.objects = slices.Concat(found.Objects, found.Unfollowed); options.Remove {
		s.objects = append(s.objects, found.SteppedAside...)
	}
	if err := s.missing(); err != nil {
		return err
	}
	if found.LeftOut != nil {
		s.stderr.Warnf("%s", found.LeftOut)
	}
	if len(s.objects) == 0 && !options.IfNeeded {
		return errors.New(s.NoMatch())
	}
	config, err := flags.restConfig(s.stderr)
	if err != nil {
		return err
	}
	tally, err := enroll.Run(cmd.Context(), config, s.hub, s.objects, options, s.stdout)
	if err != nil {
		return err
	}
	done := "enrolled"
	switch {
	case options.DryRun:
		done = "passed the dry run"
	case options.Remove:
		done = "left without an account"
	}
	summary := fmt.Sprintf("%s %s, %d skipped, %d failed.", terminal.Count(tally.Done, "cluster"), done, tally.Skipped, tally.Failed)
	if options.IfNeeded {
		summary += fmt.Sprintf(" %d needed nothing.", tally.NoNeed)
	}
	s.stdout.Linef("%s", summary)
	switch total := terminal.Count(len(s.objects), "cluster"); {
	case tally.Failed > 0:
		return fmt.Errorf("%d of %s failed; fix the causes above, and run this again", tally.Failed, total)
	case tally.Skipped > 0 && len(names) > 0 && !options.IfNeeded:
		return fmt.Errorf("%d of the %s that you named had to be skipped", tally.Skipped, total)
	}
	return s.stdout.Err()
}
