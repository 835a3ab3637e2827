// Package docs_test holds the manual to the code, in both directions.
package docs_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/program"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(program.InRepo(path))
	must(t, err)
	return string(data)
}

// pages returns the whole manual, by path from the repository's root.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(program.InRepo()), "docs/*.md")
	must(t, err)
	all := map[string]string{}
	for _, path := range append(paths, "README.md") {
		all[path] = read(t, path)
	}
	return all
}

// matches returns the first group of each match. It fails if there is none, so that a pattern that
// has gone out of date cannot pass for agreement.
func matches(t *testing.T, pattern, text string) []string {
	t.Helper()
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// code returns the Go source under the folders, without tests.
func code(t *testing.T, folders ...string) string {
	t.Helper()
	var all strings.Builder
	for _, folder := range folders {
		must(t, fs.WalkDir(os.DirFS(program.InRepo()), folder, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".go" && !strings.HasSuffix(path, "_test.go") {
				all.WriteString(read(t, path))
			}
			return err
		}))
	}
	return all.String()
}

// constants returns the values of a file's string constants of one type.
func constants(t *testing.T, path, typeName string) []string {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), program.InRepo(path), nil, 0)
	must(t, err)
	var values []string
	for node := range ast.Preorder(file) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || len(spec.Values) != 1 {
			continue
		}
		name, _ := spec.Type.(*ast.Ident)
		if literal, ok := spec.Values[0].(*ast.BasicLit); ok && name != nil && name.Name == typeName {
			value, err := strconv.Unquote(literal.Value)
			must(t, err)
			values = append(values, value)
		}
	}
	if len(values) == 0 {
		t.Fatalf("%s has no constant of type %s", path, typeName)
	}
	return values
}

func requireEach(t *testing.T, path string, names []string) {
	t.Helper()
	page := read(t, path)
	for _, name := range names {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("%s lacks `%s`", path, name)
		}
	}
}

// forbidOthers fails for any match of the pattern, in any page, that is not known.
func forbidOthers(t *testing.T, pattern string, known []string) {
	t.Helper()
	for path, page := range pages(t) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
			if !slices.Contains(known, match[1]) {
				t.Errorf("%s names %s, which does not exist", path, match[1])
			}
		}
	}
}
