// Package integration tests the real binary, under the shipped RBAC, between a real hub API server
// and real spoke API servers.
package integration

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

type labels = testbed.Labels

const (
	zoneA = fixture.ZoneA
	zoneB = fixture.ZoneB
	zoneC = fixture.ZoneC

	spokeCount = 3
)

var (
	hub  *testbed.Hub
	must = testbed.Must
	// An API server takes seconds to start, so tests take turns with a few.
	idleSpokes = make(chan func() (*controlplane.ControlPlane, error), spokeCount)
)

func TestMain(m *testing.M) {
	var mu sync.Mutex
	var started []*controlplane.ControlPlane
	for range spokeCount {
		idleSpokes <- sync.OnceValues(func() (*controlplane.ControlPlane, error) {
			server, err := controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.OpenShiftCRDs}})
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				started = append(started, server)
			}
			return server, err
		})
	}
	code := testbed.RunWithHub(m, &hub, controlplane.OCMCRDs)
	for _, server := range started {
		if err := server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// realSpoke is an API server that one test has to itself.
type realSpoke struct{ *controlplane.ControlPlane }

// setUp gives a parallel test a namespace on the hub, and a spoke that holds these objects.
func setUp(t *testing.T, objects *fixture.Spoke) (*testbed.Scene, realSpoke) {
	t.Helper()
	t.Parallel()
	spoke := borrowSpoke(t, objects)
	return hub.NewScene(t), spoke
}

// borrowSpoke waits for an idle API server. Fewer than spokeCount tests may borrow a second one, or they could all wait for each other.
func borrowSpoke(t *testing.T, objects *fixture.Spoke) realSpoke {
	t.Helper()
	// This wait ends because each wait of the tests ahead in line is bounded.
	get := <-idleSpokes
	t.Cleanup(func() { idleSpokes <- get })
	server, err := get()
	must(t, err)
	spoke := realSpoke{server}
	spoke.set(t, objects)
	return spoke
}

func (s realSpoke) set(t *testing.T, objects *fixture.Spoke) {
	t.Helper()
	must(t, objects.Apply(t.Context(), s.Client))
}
