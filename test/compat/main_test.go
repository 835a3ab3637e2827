// Package compat holds this code to what the docs of the last release show, which the small files in
// testdata record. Additions pass.
package compat

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

var (
	recording = flag.String("record", "", "a release's commit: write testdata from the binary under test, which must be that release")

	hub  *testbed.Hub
	must = testbed.Must
)

func TestMain(m *testing.M) { os.Exit(testbed.RunWithHub(m, &hub)) }

func binary(t *testing.T) string {
	t.Helper()
	path, err := program.Spokewatch()
	must(t, err)
	return path
}

// golden returns the lines of a file in testdata, without comments and empty lines.
func golden(t *testing.T, name string) (lines []string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "//") {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return lines
}

// goldenLists returns the words after the colon of each line, by what stands before it.
func goldenLists(t *testing.T, name string) map[string][]string {
	t.Helper()
	lists := map[string][]string{}
	for _, line := range golden(t, name) {
		head, words, found := strings.Cut(line, ":")
		if !found {
			t.Fatalf("%s has a line with no colon: %s", name, line)
		}
		lists[head] = append(lists[head], strings.Fields(words)...)
	}
	return lists
}

func writeGolden(t *testing.T, name, content string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join("testdata", name), []byte(content+"\n"), 0o600))
}
