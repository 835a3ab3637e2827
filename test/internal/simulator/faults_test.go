package simulator

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// quiet is how long a test listens for what must not come.
const quiet = 200 * time.Millisecond

type visitor struct {
	*Spoke
	t      *testing.T
	client *http.Client
}

func visit(t *testing.T) *visitor {
	t.Parallel()
	spoke := must(Start(Encode(fixture.ThreeZone()), BookmarkEvery(10*time.Millisecond)))
	t.Cleanup(spoke.Stop)
	return &visitor{spoke, t, must(rest.HTTPClientFor(must(clientcmd.RESTConfigFromKubeConfig(spoke.Kubeconfig()))))}
}

func (v *visitor) get(ctx context.Context, path Resource) (*http.Response, error) {
	return v.client.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, "https://"+v.Address+string(path), nil)))
}

func (v *visitor) listNodes(patience time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(v.t.Context(), patience)
	defer cancel()
	response, err := v.get(ctx, Nodes)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// watch returns a function that reports whether a line with this text arrives in time.
func (v *visitor) watch(resource Resource) func(text string, patience time.Duration) bool {
	response := must(v.get(v.t.Context(), resource+"?watch=true&allowWatchBookmarks=true&resourceVersion=1")) //nolint:bodyclose // It ends with the test's context.
	lines := make(chan string, 10_000)
	go func() {
		for scanner := bufio.NewScanner(response.Body); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return func(text string, patience time.Duration) bool {
		for deadline := time.After(patience); ; {
			select {
			case line := <-lines:
				if strings.Contains(line, text) {
					return true
				}
			case <-deadline:
				return false
			}
		}
	}
}

func TestMutedWatches(t *testing.T) {
	v := visit(t)
	old := v.watch(ClusterVersions)
	v.MuteOpenWatches(ClusterVersions)
	v.Set(fixture.ThreeZone().Blocked("Changed", "text"))
	if old("Changed", quiet) || !v.watch(ClusterVersions)("Changed", wait.Patience) {
		t.Error("want the change on a new watch alone")
	}
	v.MuteWatches(ClusterVersions)
	if v.watch(ClusterVersions)("", quiet) || !v.watch(Nodes)("BOOKMARK", wait.Patience) {
		t.Error("want nothing on a new watch of that resource, and bookmarks on another's")
	}
	if err := v.Heal(); err != nil || !old("Changed", wait.Patience) {
		t.Errorf("the old watch did not catch up: %v", err)
	}
}

func TestADeadEtcd(t *testing.T) {
	v := visit(t)
	v.KillEtcd()
	if !v.watch(Nodes)("BOOKMARK", wait.Patience) {
		t.Error("the watch got no bookmark")
	}
	if _, err := v.listNodes(quiet); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the list ended with %v, want it to hang", err)
	}
}

func TestAStalledBody(t *testing.T) {
	v := visit(t)
	whole := must(v.listNodes(wait.Patience))
	v.SetFault(Nodes, StallAfter(100))
	wait.Eventually(t, func() error {
		if part, err := v.listNodes(quiet); string(part) != string(whole[:100]) || !errors.Is(err, context.DeadlineExceeded) {
			return errors.Join(errors.New("want 100 bytes and a stall, got "+string(part)), err)
		}
		return nil
	})
}

func TestASlowLink(t *testing.T) {
	v := visit(t)
	size := len(must(v.listNodes(wait.Patience)))
	v.SlowLink(4*size, 0)
	start := time.Now()
	if got := len(must(v.listNodes(wait.Patience))); got != size || time.Since(start) < time.Second/4 {
		t.Errorf("%d of %d bytes took %s, want a quarter of a second or more", got, size, time.Since(start))
	}
	v.SlowLink(100, quiet)
	for range 2 { // The first may use the connection that has just been closed.
		if _, err := v.listNodes(wait.Patience); err == nil || errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the list ended with %v, want it dropped", err)
		}
	}
}

func TestGoAways(t *testing.T) {
	v := visit(t)
	v.SetFaultKeepingWatches(All, Times(2, Sometimes(1, 1, GoAway)))
	for range 6 {
		must(v.listNodes(wait.Patience))
	}
	if dials := v.Stats().Dials; dials != 3 {
		t.Errorf("%d connections, want one more for each of two GOAWAYs", dials)
	}
}
