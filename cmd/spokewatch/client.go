package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
)

// fallbackServer is what kubectl's loader gives when it finds no cluster.
const fallbackServer = "http://localhost:8080"

// clientFlags are kubectl's connection flags, for the commands that a person runs.
type clientFlags struct{ *genericclioptions.ConfigFlags }

func newClientFlags() clientFlags {
	flags := genericclioptions.NewConfigFlags(true)
	// No command uses discovery, so none has a cache.
	flags.CacheDir = nil
	return clientFlags{flags}
}

// bind keeps the rarer flags out of the help, as kubectl does.
func (f clientFlags) bind(cmd *cobra.Command) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.AddFlags(all)
	all.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace"}, flag.Name)
	})
	cmd.Flags().AddFlagSet(all)
	cmd.Long += "\n\nkubectl's other connection flags, such as --as and --request-timeout, work too."
	completeFlag(cmd, "context", func(*cobra.Command) ([]string, error) {
		raw, err := f.ToRawKubeConfigLoader().RawConfig()
		return slices.Sorted(maps.Keys(raw.Contexts)), err
	})
}

func (f clientFlags) restConfig(stderr *terminal.Printer) (*rest.Config, error) {
	// client-go logs what servers send, unescaped. Whatever matters also comes back as an error.
	klog.SetLogger(logr.Discard())
	config, err := f.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || errors.Is(err, genericclioptions.ErrEmptyConfig) || err == nil && f.fellBack(config) {
		return nil, noClusterError(f.ToRawKubeConfigLoader(), *f.Context, "pass --kubeconfig, or set KUBECONFIG, with a file that has a context")
	}
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	config.UserAgent = "spokewatch/" + buildVersion()
	config.WarningHandlerWithContext = serverWarnings{stderr}
	return config, nil
}

func (f clientFlags) fellBack(config *rest.Config) bool {
	if config.Host != fallbackServer || *f.APIServer != "" {
		return false
	}
	raw, _ := f.ToRawKubeConfigLoader().RawConfig() // It has just been loaded.
	return !slices.ContainsFunc(slices.Collect(maps.Values(raw.Clusters)), func(c *clientcmdapi.Cluster) bool { return c.Server == fallbackServer })
}

type serverWarnings struct{ stderr *terminal.Printer }

func (w serverWarnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	w.stderr.Warnf("the server says: %s", text)
}

func printersOf(cmd *cobra.Command) (stdout, stderr *terminal.Printer) {
	return terminal.NewPrinter(cmd.OutOrStdout()), terminal.NewPrinter(cmd.ErrOrStderr())
}

func bindOutput(cmd *cobra.Command) *terminal.Format {
	format := new(terminal.Table)
	cmd.Flags().VarP(format, "output", "o", "Output format: table, wide, json or yaml.")
	completeFlag(cmd, "output", func(*cobra.Command) ([]string, error) { return terminal.Formats(), nil })
	return format
}

func usageErrorf(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitUsage}
}
