package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// incompatibleChanges is what apidiff says of the module in the two folders. It covers every package
// that is not internal, and the values of constants too.
func incompatibleChanges(t *testing.T, module, before, after string) string {
	t.Helper()
	tool, err := program.Tool("apidiff")
	must(t, err)
	apidiff := func(dir string, args ...string) string {
		t.Helper()
		var stderr strings.Builder
		cmd := exec.CommandContext(wait.CompileContext(t), tool, args...)
		// Without cgo, it finds the dependencies that the release's build has compiled.
		cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off"), &stderr
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("apidiff %s: %v\n%s", args, err, &stderr)
		}
		return string(output)
	}
	exported := filepath.Join(t.TempDir(), "api")
	apidiff(before, "-m", "-w", exported, module)
	// It exits with 0 whatever it finds.
	return apidiff(after, "-m", "-incompatible", exported, module)
}

func TestTheGoAPIIsCompatible(t *testing.T) {
	t.Parallel()
	if changes := incompatibleChanges(t, "github.com/spokewatch/spokewatch", locate(t, program.ReleasedSource), program.InRepo()); changes != "" {
		t.Errorf("these changes break code that imports the release:\n%s", changes)
	}
}

func TestTheGoAPICheckTellsABreakFromAnAddition(t *testing.T) {
	t.Parallel()
	module := func(code string) string {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module example.com/m\ngo 1.26\n"), 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "m.go"), []byte("package m\n"+code), 0o600))
		return dir
	}
	changes := incompatibleChanges(t, "example.com/m",
		module(`const Key = "a"; func Gone() {}; type Comparable struct{ A int }; type Grown struct{ A int }`),
		module(`const Key = "b"; func Fresh() {}; type Comparable struct{ A int; B []int }; type Grown struct{ A, B int }`))
	for name, breaks := range map[string]bool{"Key": true, "Gone": true, "Comparable": true, "Fresh": false, "Grown": false} {
		if strings.Contains(changes, name) != breaks {
			t.Errorf("%s must be named only if it breaks (%t):\n%s", name, breaks, changes)
		}
	}
}
