// Package seeded runs a package's property tests from a fixed seed, so that a run can be repeated.
package seeded

import (
	"flag"
	"os"
	"testing"

	_ "pgregory.net/rapid" // Defines the flag.
)

// Main is a TestMain. RAPID_SEED or -rapid.seed chooses another seed, and 0 a random one.
func Main(m *testing.M) {
	if os.Getenv("RAPID_SEED") == "" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			panic(err)
		}
	}
	m.Run()
}
