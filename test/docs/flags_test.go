package docs_test

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var (
	helpLine = regexp.MustCompile(`(?m)^  (?:-\w,|   ) (--[a-z-]+)(?: (\S+))?  .*?(?: \(default "?([^"\n]*)"?\))?$`)
	tableRow = regexp.MustCompile("(?m)^\\| (?:`-\\w`, )?`(--[a-z-]+)` \\| (?:`([^`]*)`)?")
)

// flagsOf returns each flag's default, as the binary's help gives it.
func flagsOf(t *testing.T, command string) map[string]string {
	t.Helper()
	binary, err := program.Spokewatch()
	must(t, err)
	help, err := exec.CommandContext(wait.Context(t), binary, command, "--help").Output()
	must(t, err)
	flags := map[string]string{}
	for _, match := range helpLine.FindAllStringSubmatch(string(help), -1) {
		name, kind, value := match[1], match[2], match[3]
		if value == "" {
			value = map[string]string{"": "false", "duration": "0s"}[kind]
		}
		flags[name] = value
	}
	delete(flags, "--help")
	if _, found := flags["--kubeconfig"]; !found {
		t.Fatalf("no --kubeconfig was found in:\n%s", help)
	}
	return flags
}

func flagTable(t *testing.T, path string) map[string]string {
	t.Helper()
	flags := map[string]string{}
	for _, match := range tableRow.FindAllStringSubmatch(read(t, path), -1) {
		flags[match[1]] = match[2]
	}
	return flags
}

func TestTheServersFlagsAndDefaults(t *testing.T) {
	hub := flagsOf(t, "hub")
	if diff := cmp.Diff(hub, flagTable(t, "docs/operations.md")); diff != "" {
		t.Errorf("(-hub --help +docs/operations.md):\n%s", diff)
	}
	for server, page := range map[string]string{"spoke": "docs/placement.md", "watchdog": "docs/watchdog.md"} {
		own := flagsOf(t, server)
		maps.DeleteFunc(own, func(name, value string) bool {
			same, shared := hub[name]
			return shared && same == value
		})
		if diff := cmp.Diff(own, flagTable(t, page)); diff != "" {
			t.Errorf("(-%s --help +%s):\n%s", server, page, diff)
		}
	}
}

func TestTheCommandsFlags(t *testing.T) {
	// kubectl's connection flags are hidden from the help. The others are other programs'.
	known := []string{"--as", "--server", "--request-timeout", "--overwrite", "--for", "--build-arg", "--show-labels", "--type",
		"--all", "--allow-not-recommended", "--to-image", "--allow-explicit-upgrade", "--from", "--tail"}
	for _, command := range []string{"upgrades", "updates", "releases", "check", "status", "zones", "blockers", "zone", "resync", "inspect", "cleanup", "enroll", "rehearse"} {
		flags := slices.Collect(maps.Keys(flagsOf(t, command)))
		requireEach(t, "docs/commands.md", flags)
		known = append(known, flags...)
	}
	for _, server := range []string{"hub", "watchdog", "spoke"} {
		known = slices.AppendSeq(known, maps.Keys(flagsOf(t, server)))
	}
	forbidOthers(t, "[ `](--[a-z][a-z-]*)", known)
}
