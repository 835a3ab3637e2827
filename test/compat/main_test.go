// Package compat holds this code to the last release, which `make released` builds from its source in
// testdata. Each check asks the release itself what it has, so there is no list to keep up to date.
// Additions pass.
package compat

import (
	"os"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

var (
	hub  *testbed.Hub
	must = testbed.Must
)

func TestMain(m *testing.M) { os.Exit(testbed.RunWithHub(m, &hub)) }

func locate(t *testing.T, find func() (string, error)) string {
	t.Helper()
	path, err := find()
	must(t, err)
	return path
}
