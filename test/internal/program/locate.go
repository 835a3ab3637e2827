// Package program finds and runs the binaries that the tests, the demo and the benchmark use.
package program

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// InRepo returns the absolute path of a file given relative to the repository's root.
func InRepo(parts ...string) string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(thisFile), "..", "..", ".."}, parts...)...)
}

// Tool returns the path of a program that `make tools` builds, such as kube-apiserver or kubectl.
// As in the Makefile, one in $KUBEBUILDER_ASSETS comes first.
func Tool(name string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		path := filepath.Join(assets, name)
		if _, err := os.Stat(path); err == nil {
			return filepath.Abs(path)
		}
	}
	return existing(InRepo(".cache", "bin", name), "make tools")
}

// Spokewatch returns the binary under test: $SPOKEWATCH_BINARY, or else what `make build` made.
func Spokewatch() (string, error) {
	if path := os.Getenv("SPOKEWATCH_BINARY"); path != "" {
		return existing(path, "make test")
	}
	return existing(InRepo("bin", "spokewatch"), "make build")
}

func existing(path, remedy string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w; run `%s` first", err, remedy)
	}
	return path, nil
}
