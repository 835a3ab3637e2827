// Command spokewatch labels Hive ClusterDeployments with what their spoke clusters report,
// places pods on spokes, and answers an operator's questions about the fleet.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/spokewatch/spokewatch/pkg/report"
)

// The names under which kubectl runs this binary as a plugin, and asks it for completions.
const (
	pluginName    = "kubectl-spokewatch"
	completerName = "kubectl_complete-spokewatch"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitNotCurrent  = 3
	exitInterrupted = 130
)

// errAnsweredNo ends a command whose output has said all that there is to say.
var errAnsweredNo = errors.New("the answer is not yes")

// exitError is an error with an exit code other than exitFailure.
type exitError struct {
	error
	code int
}

func main() {
	os.Exit(run(signals.SetupSignalHandler(), filepath.Base(os.Args[0]), os.Args[1:]))
}

func run(ctx context.Context, name string, args []string) int {
	root := newRootCommand()
	if name == pluginName || name == completerName {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl spokewatch"}
	}
	if name == completerName {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	// Cobra gives its own errors no type, but they all come before this hook.
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }

	cmd, err := root.ExecuteContextC(ctx)
	code := exitFailure
	var exit exitError
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errAnsweredNo):
		return exitNotCurrent
	case errors.As(err, &exit):
		code = exit.code
	case !parsed:
		code = exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		code, err = exitInterrupted, errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, "error:", report.Printable(err.Error()))
	if code == exitUsage {
		fmt.Fprintf(os.Stderr, "See '%s --help'.\n", cmd.CommandPath())
	}
	return code
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "spokewatch",
		Short:         "Upgrade, zone and etcd labels for the clusters of an OpenShift Hive hub",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	addGroup("ask", "Questions:", newUpgradesCommand(), newUpdatesCommand(), newReleasesCommand(), newCheckCommand(),
		newStatusCommand(), newBlockersCommand(), newZoneCommand(), newZonesCommand(), newInspectCommand(), newRehearseCommand())
	addGroup("change", "Changes:", newResyncCommand(), newEnrollCommand(), newCleanupCommand())
	addGroup("serve", "Servers:", newHubCommand(), newWatchdogCommand(), newSpokeCommand())
	root.AddCommand(newVersionCommand())
	return root
}
