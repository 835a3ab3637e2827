package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// A warning is not worth a long wait.
const leaseTimeout = 5 * time.Second

// Agents is what the Leases tell of the hub agents. The zero value knows nothing, and warns of nothing.
type Agents struct {
	// known is true if the Leases could be read, and installed if there is any, held or not.
	known, installed bool
	held             []lease.Lease
}

// Agents reads the Leases. Many users may not, and that is no reason to fail a command.
func (h *Hub) Agents(ctx context.Context) Agents {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	options := metav1.ListOptions{LabelSelector: wellknown.LeaseSelector}
	list, err := h.coordination.Leases(metav1.NamespaceAll).List(ctx, options)
	if apierrors.IsForbidden(err) {
		// Finding none here proves nothing, since the agent may be installed elsewhere.
		if list, err = h.coordination.Leases(lease.UsualNamespace).List(ctx, options); err == nil && len(list.Items) == 0 {
			return Agents{}
		}
	}
	if err != nil {
		return Agents{}
	}
	return agentsOf(list.Items, time.Now())
}

func agentsOf(items []coordinationv1.Lease, now time.Time) Agents {
	agents := Agents{known: true, installed: len(items) > 0}
	for i := range items {
		if l := lease.Parse(&items[i]); l.Held(now) {
			agents.held = append(agents.held, l)
		}
	}
	return agents
}

// Running names the held Leases that cover any of these objects.
func (a Agents) Running(objects []Object) []string {
	var names []string
	for _, l := range a.held {
		if slices.ContainsFunc(objects, func(o Object) bool { return l.Scope.Covers(o.Key(), o.AllLabels) }) {
			names = append(names, l.Key.String())
		}
	}
	return names
}

// Uncovered reports whether the Leases could be read, and no held one covers the object.
func (a Agents) Uncovered(object Object) bool {
	return a.known && !slices.ContainsFunc(a.held, func(l lease.Lease) bool { return l.Scope.Covers(object.Key(), object.AllLabels) })
}

// Abandoned is Uncovered on a hub whose agents are known to take Leases, so that no agent can be at work unseen.
func (a Agents) Abandoned(object Object) bool { return a.installed && a.Uncovered(object) }

// Unmirrored is a warning that the ManagedClusters of some of these objects keep labels which no agent writes any more, or "".
func (a Agents) Unmirrored(objects []Object) string {
	var names []string
	for _, object := range objects {
		mirrors := func(l lease.Lease) bool { return !l.Scope.NoMirror && l.Scope.Covers(object.Key(), object.AllLabels) }
		if object.Mirrored && a.known && !a.Uncovered(object) && !slices.ContainsFunc(a.held, mirrors) {
			names = append(names, object.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("no hub agent mirrors to ManagedCluster %s, so its gates stay as they are whatever the cluster does; "+
		"run the agent with --mirror-managed-clusters, or remove the labels with spokewatch cleanup", terminal.Abridge(names, 3))
}

// Absence is a warning that no agent looks after some of these objects, or "". It names the cause
// that is likeliest to be a fault: a missing shard, then a namespace, then a selector.
func (a Agents) Absence(objects []Object) string {
	var unwatched, unselected []string
	missingOf := map[int][]int{}
	for _, object := range objects {
		if !a.Uncovered(object) {
			continue
		}
		switch shards, watched := a.layoutFor(object); {
		case shards > 0:
			missingOf[shards] = append(missingOf[shards], lease.ShardOf(object.Key(), shards))
		case watched:
			unselected = append(unselected, object.Display(true))
		default:
			unwatched = append(unwatched, object.Namespace)
		}
	}
	switch {
	case len(missingOf) > 0:
		shards := slices.Max(slices.Collect(maps.Keys(missingOf)))
		var missing []string
		for _, shard := range slices.Compact(slices.Sorted(slices.Values(missingOf[shards]))) {
			missing = append(missing, strconv.Itoa(shard))
		}
		return fmt.Sprintf("no hub agent holds the Lease of shard %s (of %d), so some clusters' labels may be stale", terminal.Abridge(missing, 5), shards)
	case len(unwatched) > 0 && len(unwatched) == len(objects):
		return "no hub agent holds a Lease for these clusters, so their labels are stale, unless an agent runs without --leader-elect"
	case len(unwatched) > 0:
		return fmt.Sprintf("no hub agent holds a Lease for namespace %s, so the labels there may be stale", terminal.Abridge(slices.Compact(unwatched), 3))
	case len(unselected) > 0:
		return fmt.Sprintf("no hub agent's --selector matches %s, so the labels there may be stale", terminal.Abridge(unselected, 3))
	default:
		return ""
	}
}

// layoutFor returns the highest shard count among the agents that would cover the object but for
// their shard, or 0 if there are none, and whether any agent watches its namespace.
func (a Agents) layoutFor(object Object) (shards int, watched bool) {
	for _, l := range a.held {
		if !l.Scope.Watches(object.Namespace) {
			continue
		}
		if watched = true; l.Scope.Selector.Matches(labels.Set(object.AllLabels)) {
			shards = max(shards, l.Scope.Shards)
		}
	}
	return shards, watched
}
