package controller

import (
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/internal/lease"
)

// doubts are the objects whose labels need an agent, and for which this one cannot answer: it has yet to
// judge them, or it cannot write to them. Its Lease names them, so that the watchdog steps in if that lasts.
type doubts struct {
	// listed is false until the agent knows its clusters.
	listed atomic.Bool

	mu        sync.Mutex
	byCluster map[types.NamespacedName][]types.NamespacedName
}

// note replaces the doubts about one cluster. Either object may be nil.
func (d *doubts) note(name types.NamespacedName, own *cluster.Object, doubtsOwn bool, mirror *cluster.Object, doubtsMirror bool) {
	var keys []types.NamespacedName
	if doubtsOwn && own != nil && gate.NeedAgent(own.Labels) {
		keys = append(keys, own.Key)
	}
	if doubtsMirror && mirror != nil && gate.NeedAgent(mirror.Labels) {
		keys = append(keys, mirror.Key)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byCluster == nil {
		d.byCluster = map[types.NamespacedName][]types.NamespacedName{}
	}
	if d.byCluster[name] = keys; len(keys) == 0 {
		delete(d.byCluster, name)
	}
}

// Unvouched is what the agent's Lease must say that it does not answer for.
func (a *Agent) Unvouched() lease.Objects {
	if !a.doubts.listed.Load() {
		return lease.AllObjects()
	}
	a.doubts.mu.Lock()
	defer a.doubts.mu.Unlock()
	var keys []types.NamespacedName
	for _, objects := range a.doubts.byCluster {
		keys = append(keys, objects...)
	}
	return lease.ObjectsOf(keys)
}
