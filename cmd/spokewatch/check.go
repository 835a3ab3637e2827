package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/check"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check NAME",
		Short: "Read one cluster afresh, and say whether it is ready to update or to lose a node",
		Long: `Have the hub agent read one cluster afresh, and answer from that read alone. Run it just before
you act. It starts no update and changes nothing on the cluster.

The exit code is 0 only for yes. It is 3 for no, and for unknown.`,
		Example: `  # Start an update only if the cluster is ready for that very release
  spokewatch check prod-east -n prod-east --to 4.19.3 && oc --context prod-east adm upgrade --to 4.19.3

  # The same question about a patch update
  spokewatch check prod-east -n prod-east --for patch

  # May I replace this control-plane node?
  spokewatch check prod-east -n prod-east --for replace --node master-1`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageErrorf("give the NAME of one cluster; `spokewatch upgrades` answers for many")
			}
			return nil
		},
	}
	question := check.Question{For: check.Upgrade}
	flags, format, proof := bindSelection(cmd), bindOutput(cmd), bindProof(cmd)
	cmd.Flags().Var(&question.For, "for", "What to be ready for: upgrade (to the next minor version), patch or replace (an etcd node).")
	cmd.Flags().Var(&question.To, "to", "Also demand that this release, or one of this minor version, is recommended.")
	cmd.Flags().StringVar(&question.Node, "node", "", "With --for replace, the node to replace. It may be the one that is down.")
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "How long to wait for the agent's answer.")
	completeFlag(cmd, "for", func(*cobra.Command) ([]string, error) { return check.Actions(), nil })
	completeArgument(cmd, flags.clusterNames)
	beforeRun(cmd, func() error {
		switch node := cmd.Flag("node").Changed; {
		case node && question.For != check.Replace:
			return errors.New("--node needs --for replace")
		case node && question.Node == "":
			return errors.New("--node is empty")
		case question.To.IsSet() && question.For == check.Replace:
			return errors.New("--to does not go with --for replace")
		case proof.selector != "" && question.For == check.Replace:
			return errors.New("--proven-by does not go with --for replace")
		case *timeout <= 0:
			return errors.New("--timeout must be above 0")
		}
		return flags.checkScopeOfWrites()
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := flags.list(cmd, args...)
		if err != nil {
			return err
		}
		if len(s.objects) > 1 {
			return usageErrorf("%s have that name; give NAMESPACE/NAME, such as %s", terminal.Count(len(s.objects), "cluster"), s.objects[0].Display(true))
		}
		if question.Proof, err = proof.gather(cmd.Context(), s); err != nil {
			return err
		}
		s.warn()
		result, err := check.Run(cmd.Context(), s.hub, s.objects[0], question, *timeout)
		if err != nil {
			return err
		}
		if format.Structured() {
			err = s.stdout.Encode(*format, result)
		} else {
			result.Print(s.stdout, s.AllNamespaces())
			err = s.stdout.Err()
		}
		if err == nil && result.Answer != check.Yes {
			return errAnsweredNo
		}
		return err
	}
	return cmd
}
