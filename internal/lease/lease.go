package lease

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// UsualNamespace is where the manifests put the agents, and so their Leases.
const UsualNamespace = "spokewatch"

// LeaseName differs for each scope, so that only agents with the same clusters wait for each other.
// ManagedClusters is left out, so that turning it on or off is an ordinary rolling update.
func (s Scope) LeaseName() string {
	name := "spokewatch-hub"
	if s.Namespace != "" || !s.Selector.Empty() {
		sum := sha256.Sum256([]byte(s.Namespace + "/" + s.Selector.String()))
		name += fmt.Sprintf("-%x", sum[:5])
	}
	if s.Shards > 1 {
		name += "-shard-" + s.ShardLabel()
	}
	return name
}

// Stamp records on a Lease the scope and the objects in it that the agent does not answer for. It
// leaves its other labels and annotations alone.
func (s Scope) Stamp(lease *coordinationv1.Lease, unvouched Objects) {
	lease.Labels = labels.Merge(lease.Labels, labels.Set{
		"app.kubernetes.io/name":      "spokewatch",
		"app.kubernetes.io/component": "hub",
		wellknown.LeaseLabelShard:     s.ShardLabel(),
		wellknown.LeaseLabelNamespace: s.Namespace,
	})
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, wellknown.LeaseAnnotationSelector, s.Selector.String())
	if lease.Annotations[wellknown.LeaseAnnotationUnvouched] = strings.Join(unvouched, ","); len(unvouched) == 0 {
		delete(lease.Annotations, wellknown.LeaseAnnotationUnvouched)
	}
	for key, applies := range map[string]bool{wellknown.LeaseAnnotationManagedClusters: s.ManagedClusters, wellknown.LeaseAnnotationNoMirror: s.NoMirror} {
		if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); !applies {
			delete(lease.Annotations, key)
		} else if holder != "" {
			lease.Annotations[key] = holder
		}
	}
}

// Lease is what one Lease, among those that match wellknown.LeaseSelector, says of its agent.
type Lease struct {
	Key   types.NamespacedName
	Scope Scope
	// Unvouched are the objects in the scope that the holder has yet to judge, or cannot write to.
	Unvouched Objects

	// Holder is empty once the agent has released the Lease.
	Holder string
	// Renewed is by the holder's clock.
	Renewed  time.Time
	Duration time.Duration
}

// Parse reads a Lease. A part of the scope that it cannot read is taken to narrow nothing.
func Parse(object *coordinationv1.Lease) Lease {
	l := Lease{
		Key:      types.NamespacedName{Namespace: object.Namespace, Name: object.Name},
		Scope:    Scope{Namespace: object.Labels[wellknown.LeaseLabelNamespace], Selector: labels.Everything()},
		Holder:   ptr.Deref(object.Spec.HolderIdentity, ""),
		Renewed:  ptr.Deref(object.Spec.RenewTime, metav1.MicroTime{}).Time,
		Duration: time.Duration(ptr.Deref(object.Spec.LeaseDurationSeconds, 0)) * time.Second,
	}
	l.Unvouched = parseObjects(object.Annotations[wellknown.LeaseAnnotationUnvouched])
	l.Scope.Shard, l.Scope.Shards, _ = parseShard(object.Labels[wellknown.LeaseLabelShard], "-of-")
	l.Scope.ManagedClusters = object.Annotations[wellknown.LeaseAnnotationManagedClusters] != ""
	l.Scope.NoMirror = object.Annotations[wellknown.LeaseAnnotationNoMirror] != ""
	if selector, err := labels.Parse(object.Annotations[wellknown.LeaseAnnotationSelector]); err == nil {
		l.Scope.Selector = selector
	}
	return l
}

// Held reports whether an agent holds the Lease at this time. It trusts the holder's clock, which
// the watchdog does not.
func (l Lease) Held(now time.Time) bool {
	return l.Holder != "" && now.Before(l.Renewed.Add(l.Duration))
}
