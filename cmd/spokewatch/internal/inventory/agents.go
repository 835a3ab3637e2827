package inventory

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	// usualLeaseNamespace is where the manifests put the agent.
	usualLeaseNamespace = "spokewatch"
	// A warning is not worth a long wait.
	leaseTimeout = 5 * time.Second
	maxShards    = 1024
)

// Agents is what the Leases tell of the hub agents. The zero value knows nothing, and warns of nothing.
type Agents struct {
	known  bool
	leases []lease
}

type lease struct {
	Ref
	// watches is a namespace, or "" for all.
	watches       string
	shard, shards int
	held          bool
}

// Agents reads the Leases. Many users may not, and that is no reason to fail a command.
func (h *Hub) Agents(ctx context.Context) Agents {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	options := metav1.ListOptions{LabelSelector: wellknown.LeaseSelector}
	list, err := h.coordination.Leases(metav1.NamespaceAll).List(ctx, options)
	if apierrors.IsForbidden(err) {
		// Finding none here proves nothing, since the agent may be installed elsewhere.
		if list, err = h.coordination.Leases(usualLeaseNamespace).List(ctx, options); err == nil && len(list.Items) == 0 {
			return Agents{}
		}
	}
	if err != nil {
		return Agents{}
	}
	return agentsOf(list.Items, time.Now())
}

func agentsOf(items []coordinationv1.Lease, now time.Time) Agents {
	agents := Agents{known: true}
	for _, item := range items {
		l := lease{Ref: Ref{item.Namespace, item.Name}, watches: item.Labels[wellknown.LeaseLabelNamespace]}
		_, err := fmt.Sscanf(item.Labels[wellknown.LeaseLabelShard], "%d-of-%d", &l.shard, &l.shards)
		if err != nil || l.shard < 0 || l.shard >= l.shards || l.shards > maxShards {
			l.shard, l.shards = 0, 1
		}
		duration := time.Duration(ptr.Deref(item.Spec.LeaseDurationSeconds, 0)) * time.Second
		l.held = ptr.Deref(item.Spec.HolderIdentity, "") != "" && item.Spec.RenewTime != nil && now.Before(item.Spec.RenewTime.Add(duration))
		agents.leases = append(agents.leases, l)
	}
	return agents
}

func (l lease) covers(namespace string) bool { return l.watches == "" || l.watches == namespace }

// Running names the held Leases of the agents that watch any of these objects.
func (a Agents) Running(objects []Object) []string {
	var names []string
	for _, l := range a.leases {
		if l.held && slices.ContainsFunc(objects, func(o Object) bool { return l.covers(o.Namespace) }) {
			names = append(names, l.Display(true))
		}
	}
	return names
}

// Absence is a warning that no agent seems to look after some of these objects, or "".
func (a Agents) Absence(objects []Object) string {
	if !a.known {
		return ""
	}
	var unwatched []string
	for _, object := range objects {
		switch missing, shards := a.missingShards(object.Namespace); {
		case shards == 0:
			unwatched = append(unwatched, object.Namespace)
		case len(missing) > 0:
			return fmt.Sprintf("no hub agent holds the Lease of shard %s (of %d), so some clusters' labels may be stale", terminal.Abridge(missing, 5), shards)
		}
	}
	switch {
	case len(unwatched) == 0:
		return ""
	case len(unwatched) < len(objects):
		return fmt.Sprintf("no hub agent holds a Lease for namespace %s, so the labels there may be stale", terminal.Abridge(slices.Compact(unwatched), 3))
	default:
		return "no hub agent holds a Lease for these clusters, so their labels are stale, unless an agent runs without --leader-elect"
	}
}

// missingShards judges by the fullest set of held Leases, since those of an earlier layout stay
// behind. With none held, shards is 0.
func (a Agents) missingShards(namespace string) (missing []string, shards int) {
	heldOf := map[int][]int{}
	for _, l := range a.leases {
		if l.held && l.covers(namespace) {
			heldOf[l.shards] = append(heldOf[l.shards], l.shard)
		}
	}
	for count, held := range heldOf {
		var lacking []string
		for shard := range count {
			if !slices.Contains(held, shard) {
				lacking = append(lacking, strconv.Itoa(shard))
			}
		}
		if shards == 0 || len(lacking) < len(missing) || len(lacking) == len(missing) && count > shards {
			missing, shards = lacking, count
		}
	}
	return missing, shards
}
