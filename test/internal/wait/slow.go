package wait

import (
	"os"
	"testing"
)

// Slow leaves a test to `make test-slow`, because it waits on real timers, makes load or builds an
// image. Call it in the body of the Test function itself, which is where the Makefile looks for it.
func Slow(t *testing.T, why string) {
	t.Helper()
	if os.Getenv("SPOKEWATCH_SLOW") == "" {
		t.Skipf("`make test-slow` runs this test, which %s", why)
	}
}
