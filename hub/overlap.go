package hub

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/spokewatch/spokewatch/internal/lease"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// warnOfOverlaps has the leader look for other agents with some of its clusters. Two that agree on
// every label would never notice each other by their writes.
func warnOfOverlaps(lock *lease.Lock, owned lease.Scope) manager.RunnableFunc {
	return func(ctx context.Context) error {
		var warned sets.Set[string]
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			leases, err := lock.Client.Leases(lock.LeaseMeta.Namespace).List(ctx, metav1.ListOptions{LabelSelector: wellknown.LeaseSelector})
			if err != nil {
				log.FromContext(ctx).V(1).Info("Cannot look for agents with an overlapping scope", "cause", err.Error())
				return
			}
			overlapping := sets.New[string]()
			for i := range leases.Items {
				other := lease.Parse(&leases.Items[i])
				if other.Key.Name == owned.LeaseName() || !other.Held(time.Now()) || !owned.Overlaps(other.Scope) {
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
}
