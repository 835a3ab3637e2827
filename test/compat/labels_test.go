package compat

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/program"
)

// No small fleet has every value, so this looks for each in the source. The tests of each feature
// show when it is given.
func TestEveryDocumentedLabelValueIsInTheCode(t *testing.T) {
	var code strings.Builder
	for _, folder := range []string{"hub", "internal", "pkg"} {
		must(t, fs.WalkDir(os.DirFS(program.InRepo()), folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			content, err := os.ReadFile(program.InRepo(path))
			code.Write(content)
			return err
		}))
	}
	for label, values := range goldenLists(t, "labels.txt") {
		for _, value := range values {
			if !strings.Contains(code.String(), strconv.Quote(value)) {
				t.Errorf("%s has lost %s", label, value)
			}
		}
	}
}
