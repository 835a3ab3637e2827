package hub

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// rivals finds the other agents that hold a Lease beside this one's.
type rivals struct {
	lock  *lease.Lock
	owned lease.Scope

	mu       sync.Mutex
	held     []lease.Lease
	listedAt time.Time
}

// list asks the hub at most once a second. If the hub fails, the last answer stands.
func (r *rivals) list(ctx context.Context) []lease.Lease {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.listedAt) < time.Second {
		return r.held
	}
	leases, err := r.lock.Client.Leases(r.lock.LeaseMeta.Namespace).List(ctx, metav1.ListOptions{LabelSelector: wellknown.LeaseSelector})
	if r.listedAt = time.Now(); err != nil {
		log.FromContext(ctx).V(1).Info("Cannot look for other agents", "cause", err.Error())
		return r.held
	}
	r.held = nil
	for i := range leases.Items {
		if other := lease.Parse(&leases.Items[i]); other.Key.Name != r.owned.LeaseName() && other.Held(time.Now()) {
			r.held = append(r.held, other)
		}
	}
	return r.held
}

// Start has the leader warn of other agents with some of its clusters. Two that agree on every label
// would never notice each other by their writes.
func (r *rivals) Start(ctx context.Context) error {
	var warned sets.Set[string]
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		overlapping := sets.New[string]()
		for _, other := range r.list(ctx) {
			if !r.owned.Overlaps(other.Scope) {
				continue
			}
			if overlapping.Insert(other.Key.Name); !warned.Has(other.Key.Name) {
				log.FromContext(ctx).Info("Warning: another agent owns some of the same clusters. Give the two scopes that do not overlap", "lease", other.Key.Name)
			}
		}
		warned = overlapping
	}, 30*time.Second)
	return nil
}
