package compat

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// help parses the flags and runs nothing, since --help comes before them.
func help(t *testing.T, command string, flags ...string) (string, error) {
	cmd := exec.CommandContext(wait.Context(t), binary(t), slices.Concat(strings.Fields(command), []string{"--help"}, flags)...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return string(output), nil
}

func TestEveryReleasedCommandAndFlagIsAccepted(t *testing.T) {
	t.Parallel()
	for command, flags := range goldenLists(t, "flags.txt") {
		// Each switch is tried alone: one that had come to need a value would swallow the next argument.
		var withValues []string
		var uses [][]string
		for _, flag := range flags {
			if strings.Contains(flag, "=") {
				withValues = append(withValues, flag)
			} else {
				uses = append(uses, []string{flag})
			}
		}
		for _, use := range append(uses, withValues) {
			if answer, err := help(t, command, use...); err != nil {
				t.Errorf("%s: %v", command, err)
			} else if !strings.Contains(answer, "Usage:\n  spokewatch "+command) {
				t.Errorf("%s is gone: the help is another command's", command)
			}
		}
	}
	if _, err := help(t, "hub", "--no-such-flag"); err == nil {
		t.Error("--help hides an unknown flag, so this test cannot fail")
	}
}
