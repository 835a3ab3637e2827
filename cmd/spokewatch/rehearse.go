package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/enroll"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/rehearse"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/pairing"
)

type rehearseFlags struct {
	*selectionFlags
	output   *listing.Options
	nodes    []string
	secret   pairing.SecretName
	endpoint remote.Options
}

func newRehearseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rehearse [NAME]",
		Short: "Say which nodes' drains would hang, without draining any",
		Long: `Work out what would happen if each node of a cluster were drained in turn. It only reads.

  blocked    the eviction is refused now, or the pod will not terminate
  deadlock   pods that go first find no other node, and their budget then refuses this one
  no-room    the replacement waits until this node is back
  lost       the pod has no controller, so nothing brings it back

It exits with 3 if a drain would hang, which the first two mean. With NAME it reads that cluster with
its credentials on the hub, and without, the kubeconfig's own cluster.

It does not model ` + rehearse.NotModelled + `.`,
		Example: `  # Before an update
  spokewatch rehearse prod-east -n prod-east

  # One node of the cluster that you are logged in to
  spokewatch rehearse --node worker-7`,
		Args: cobra.MaximumNArgs(1),
	}
	f := &rehearseFlags{selectionFlags: bindSelection(cmd), output: bindListing(cmd)}
	cmd.Flag("label-columns").Usage = "Add a column for each of these labels of the node."
	cmd.Flags().StringSliceVar(&f.nodes, "node", nil, "Rehearse only these nodes.")
	cmd.Flags().StringVar((*string)(&f.secret), "credentials-secret", "", "The Secret with the cluster's credentials. By default Hive's admin kubeconfig, or else the one that enroll stores.")
	cmd.Flags().StringVar(&f.endpoint.ClusterProxy.URL, "cluster-proxy", "", "Read a ManagedCluster with no ClusterDeployment at `URL`/NAME if its own address is missing or does not answer.")
	cmd.Flags().StringVar(&f.endpoint.ClusterProxy.CAFile, "cluster-proxy-ca", "", "The `FILE` with the CA of --cluster-proxy, in place of the public roots.")
	cmd.Flags().BoolVar(&f.endpoint.AllowInsecureTLS, "insecure-allow-skip-tls-verify", false, "Accept a kubeconfig on the hub that sets insecure-skip-tls-verify.")
	cmd.Flags().BoolVar(&f.endpoint.AllowProxyURL, "insecure-allow-proxy-url", false, "Accept a kubeconfig on the hub that sets proxy-url.")
	completeArguments(cmd, f.clusterNames)
	beforeRun(cmd, func() error {
		for i, name := range f.nodes {
			f.nodes[i] = strings.ToLower(strings.TrimSpace(name))
		}
		f.nodes = slices.Compact(slices.Sorted(slices.Values(f.nodes)))
		switch {
		case cmd.Flag("node").Changed && (len(f.nodes) == 0 || f.nodes[0] == ""):
			return errors.New("--node is empty")
		case f.secret != "" && len(validation.IsDNS1123Subdomain(f.secret.For("a"))) > 0:
			return fmt.Errorf("--credentials-secret %q is not the name of a Secret; only {name} may stand for something", f.secret)
		}
		return f.endpoint.ClusterProxy.Check()
	})
	cmd.RunE = f.run
	return cmd
}

func (f *rehearseFlags) run(cmd *cobra.Command, names []string) error {
	stdout, stderr := printersOf(cmd)
	dial, err := f.dialler(cmd, names)
	if err != nil {
		return err
	}
	progress := stderr.Progress().Linef
	cluster, err := rehearse.Read(cmd.Context(), dial, progress)
	if err != nil {
		return err
	}
	result, err := cluster.Rehearse(cmd.Context(), f.nodes, progress)
	if err == nil {
		err = listing.Print(stdout, *f.output, rehearse.View(stdout, result, f.output.LabelColumns), result.Items)
	}
	if err != nil {
		return err
	}
	if cluster.VolumesUnread {
		stderr.Warnf("these credentials may not list volumes or their claims, so no-room may be missed, and a deadlock is assumed wherever a volume could cause one")
	}
	if result.Unmodelled > 0 {
		stderr.Warnf("required pod affinity and topology spread are not modelled, which leaves the answer open for %s", terminal.Count(result.Unmodelled, "pod"))
	}
	if result.Hanging > 0 {
		return errAnsweredNo
	}
	return nil
}

func (f *rehearseFlags) dialler(cmd *cobra.Command, names []string) (rehearse.Dial, error) {
	if len(names) == 0 {
		// With one of these, whoever forgot the name would be told about the hub's own nodes.
		for _, flag := range []string{"namespace", "all-namespaces", "selector", "credentials-secret", "cluster-proxy"} {
			if cmd.Flag(flag).Changed {
				return nil, usageErrorf("--%s needs the NAME of a cluster on the hub", flag)
			}
		}
	}
	_, stderr := printersOf(cmd)
	config, err := f.restConfig(stderr)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		conn, err := remote.Trusted(config)
		return func(context.Context) (*remote.Conn, error) { return conn, nil }, err
	}
	s, err := f.list(cmd, names...)
	if err != nil {
		return nil, err
	}
	if len(s.objects) > 1 {
		return nil, fmt.Errorf("%s are named %s; give NAMESPACE/NAME", terminal.Count(len(s.objects), "cluster"), names[0])
	}
	access, err := enroll.Reach(cmd.Context(), config, s.objects[0], f.secret, f.endpoint)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", names[0], err)
	}
	return func(ctx context.Context) (*remote.Conn, error) {
		conn, failure := access.Dial(ctx)
		if failure != nil {
			return nil, rehearse.Explain(ctx, "connecting to "+names[0], failure)
		}
		if err := checkIdentity(ctx, conn, access); err != nil {
			conn.Close()
			return nil, err
		}
		return conn, nil
	}, nil
}

// checkIdentity keeps mixed-up credentials from passing one cluster on the strength of another's nodes.
func checkIdentity(ctx context.Context, conn *remote.Conn, access enroll.Access) (err error) {
	_, failure := remote.List(ctx, conn, remote.Request{Path: "/apis/config.openshift.io/v1/clusterversions"}, func(version *configv1.ClusterVersion) *remote.Failure {
		if version.Name == "version" {
			err = access.CheckIdentity(string(version.Spec.ClusterID))
		}
		return nil
	})
	// A cluster need not be OpenShift to be drained.
	if failure != nil && failure.Reason != remote.NotFound && failure.Reason != remote.Forbidden {
		return rehearse.Explain(ctx, "reading the cluster's id", failure)
	}
	return err
}
