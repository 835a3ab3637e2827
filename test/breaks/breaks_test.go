// Package breaks shows that the simulation can fail: it breaks each promise on purpose, in a copy of one
// file that only the compiler sees, and demands that a seeded history catches it.
package breaks

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var breaks = []struct {
	promise          int
	what, file       string
	right, withFault string
}{
	{1, "a gate opens on a source in doubt", "internal/observe/gates.go",
		"{ return r.good(s, now) })", "{ return !r.expired(s, now) })"},
	{2, "a failure gets five times its grace", "internal/observe/record.go",
		"&Record{grace: grace,", "&Record{grace: 5 * grace,"},
	{3, "the watchdog trusts any renewal", "hub/watchdog/agents.go",
		"case beat.Unvouched.Has(object.NamespacedName):", "case false:"},
	{4, "a cause does not wait to settle", "internal/checks/findings.go",
		"d.lasted(found.goneAt, d.Settle)", "true"},
	{5, "a replaced object loses its pin", "hub/internal/decide/pin.go",
		"return pinOf(last)", `return ""`},
	{6, "a failure gets a tenth of its grace", "internal/observe/record.go",
		"&Record{grace: grace,", "&Record{grace: grace / 10,"},
	{7, "a rival's Lease is ignored", "hub/internal/controller/publish.go",
		"a.clients.Rivals != nil &&", "false &&"},
}

func TestTheSimulationCatchesABreakOfEachPromise(t *testing.T) {
	wait.Slow(t, "compiles the agent once for each promise")
	for _, test := range breaks {
		t.Run(test.what, func(t *testing.T) {
			original, dir := program.InRepo(test.file), t.TempDir()
			code, err := os.ReadFile(original)
			must(t, err)
			if strings.Count(string(code), test.right) != 1 {
				t.Fatalf("%s must hold this once: %s", test.file, test.right)
			}
			broken, overlay := filepath.Join(dir, "broken.go"), filepath.Join(dir, "overlay.json")
			must(t, os.WriteFile(broken, []byte(strings.Replace(string(code), test.right, test.withFault, 1)), 0o600))
			replace, err := json.Marshal(map[string]map[string]string{"Replace": {original: broken}})
			must(t, err)
			must(t, os.WriteFile(overlay, replace, 0o600))

			cmd := exec.CommandContext(wait.CompileContext(t), "go", "test", "-vet=off", "-overlay", overlay,
				"./hub/internal/simulation", "-run", "TestHistories", "-histories", "300")
			cmd.Dir = program.InRepo()
			output, err := cmd.CombinedOutput()
			if want := fmt.Sprintf("promise %d is broken", test.promise); err == nil || !strings.Contains(string(output), want) {
				t.Fatalf("want %q, and got %v:\n%.2000s", want, err, output)
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
