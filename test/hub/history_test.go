package hub

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

type version = *hivev1.ClusterDeployment

// history holds each version of a scene's ClusterDeployments in order. It shows what polling would
// miss, such as a gate that opens for a moment.
type history struct {
	t    *testing.T
	mu   sync.Mutex
	seen []version
}

// record starts a history with the next change.
func record(t *testing.T, scene *testbed.Scene) *history {
	var now hivev1.ClusterDeploymentList
	must(t, hub.Client.List(t.Context(), &now, client.InNamespace(scene.Namespace)))
	watcher, err := hub.Client.Watch(t.Context(), &now, &client.ListOptions{Namespace: scene.Namespace, Raw: &metav1.ListOptions{ResourceVersion: now.ResourceVersion}})
	must(t, err)
	h := &history{t: t}
	go func() {
		for event := range watcher.ResultChan() {
			if cd, ok := event.Object.(version); ok {
				h.mu.Lock()
				h.seen = append(h.seen, cd)
				h.mu.Unlock()
			}
		}
	}()
	return h
}

// through returns the versions so far, once they include this one.
func (h *history) through(last version) (versions []version) {
	h.t.Helper()
	wait.Eventually(h.t, func() error {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !slices.ContainsFunc(h.seen, func(cd version) bool { return cd.ResourceVersion == last.ResourceVersion }) {
			return fmt.Errorf("the watch has not brought version %s of %s", last.ResourceVersion, last.Name)
		}
		versions = slices.Clone(h.seen)
		return nil
	})
	return versions
}

// expectNever fails if the cluster has had these labels. It must have changed since the history began.
func (h *history) expectNever(cluster *testbed.Cluster, unwanted labels) {
	h.t.Helper()
	for _, cd := range h.through(cluster.Get()) {
		if got := testbed.LabelsOf(cd.Labels); cd.Name == cluster.Key.Name && got.Check(unwanted) == nil {
			h.t.Errorf("version %s of %s had %v among %v", cd.ResourceVersion, cd.Name, unwanted, got)
		}
	}
}
