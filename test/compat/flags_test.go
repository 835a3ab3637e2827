package compat

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var (
	subcommandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*)  +[A-Z]`)
	flagLine       = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[a-z-]+)(?: (\S+))?  .*?(?: \(default "?([^"\n]*)"?\))?$`)
)

// help parses the flags and runs nothing, since --help comes before them.
func help(t *testing.T, binary string, command []string, flags ...string) (string, error) {
	cmd := exec.CommandContext(wait.Context(t), binary, slices.Concat(command, []string{"--help"}, flags)...)
	cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return string(output), nil
}

// shownFlags returns the arguments that use each flag of a help text, by its name and by its letter.
func shownFlags(helpText string) (switches, withValues []string) {
	for _, match := range flagLine.FindAllStringSubmatch(helpText, -1) {
		letter, name, kind, value := match[1], match[2], match[3], match[4]
		switch {
		case value != "":
		case kind == "duration":
			value = "1s"
		default:
			value = "1"
		}
		for _, spelling := range []string{name, letter} {
			switch {
			case spelling == "" || name == "--help":
			case kind == "":
				switches = append(switches, spelling)
			default:
				withValues = append(withValues, spelling+"="+value)
			}
		}
	}
	return switches, withValues
}

// hiddenFlags returns the arguments for those of kubectl's connection flags that the command accepts.
// The help leaves most of them out.
func hiddenFlags(t *testing.T, binary string, command []string, helpText string) (accepted []string) {
	if !strings.Contains(helpText, "kubectl's other connection flags") {
		return nil
	}
	kubectl := pflag.NewFlagSet("", pflag.ContinueOnError)
	genericclioptions.NewConfigFlags(true).AddFlags(kubectl)
	kubectl.VisitAll(func(flag *pflag.Flag) {
		argument := "--" + flag.Name + "=1"
		if _, err := help(t, binary, command, argument); err == nil {
			accepted = append(accepted, argument)
		}
	})
	return accepted
}

func TestEveryReleasedCommandAndFlagIsAccepted(t *testing.T) {
	t.Parallel()
	released, current := locate(t, program.Released), locate(t, program.Spokewatch)
	var checked []string
	var check func(command ...string)
	check = func(command ...string) {
		name := strings.Join(append([]string{"spokewatch"}, command...), " ")
		helpText, err := help(t, released, command)
		must(t, err)
		switches, withValues := shownFlags(helpText)
		withValues = append(withValues, hiddenFlags(t, released, command, helpText)...)

		// Each switch is tried alone: one that had come to need a value would swallow the next argument.
		for _, flags := range slices.AppendSeq([][]string{withValues}, slices.Chunk(switches, 1)) {
			if answer, err := help(t, current, command, flags...); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if !strings.Contains(answer, "Usage:\n  "+name) {
				t.Errorf("%s is gone: the help is another command's", name)
			}
			for _, flag := range flags {
				checked = append(checked, name+" "+flag)
			}
		}
		for _, match := range subcommandLine.FindAllStringSubmatch(helpText, -1) {
			check(append(slices.Clone(command), match[1])...)
		}
	}
	check()

	// One of each sort, so that a pattern that has gone out of date cannot pass for agreement.
	for _, want := range []string{"hub --dry-run", "hub --write-qps=20", "status -A", "status -o=table", "status --as=1", "completion bash --no-descriptions"} {
		if !slices.Contains(checked, "spokewatch "+want) {
			t.Errorf("%q was not found in the release", want)
		}
	}
	if _, err := help(t, current, []string{"hub"}, "--no-such-flag"); err == nil {
		t.Error("--help hides an unknown flag, so this test cannot fail")
	}
	t.Logf("%d uses of flags were checked", len(checked))
}
