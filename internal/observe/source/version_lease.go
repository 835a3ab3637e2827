package source

import (
	"cmp"
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// VersionLease is the version operator's Lease, which alone tells whether ClusterVersion's status is being kept up.
// It changes twice a minute, so it is not watched. A cluster older than 4.11 has none.
var VersionLease = &Source{
	Name:   "VersionOperatorLease",
	Rights: mayGet("coordination.k8s.io", "leases", leaseName),
	Reread: readVersionLease,
}

const (
	leaseName = "version"
	leasePath = "/apis/coordination.k8s.io/v1/namespaces/openshift-cluster-version/leases/" + leaseName
	// The operator is away for a few minutes whenever its node reboots.
	leasePatience = 10 * time.Minute
)

// LapsedLease is a Lease that had not been renewed for too long when it was read.
type LapsedLease struct {
	// Renewed is zero if it is dated ahead of the spoke's clock. Such a date may be new at every read.
	Renewed time.Time
}

// readVersionLease judges the Lease as it reads it, since an old reading says nothing of later renewals.
func readVersionLease(ctx context.Context, conn *remote.Conn) Reading {
	lease, failure := getIfExists[coordinationv1.Lease](ctx, conn, leasePath)
	switch {
	case failure != nil:
		return Reading{Failure: failure}
	case lease == nil:
		return Reading{Apply: func(f *Facts) { f.VersionLease = nil }}
	case lease.Name != leaseName:
		return Reading{Failure: garbled}
	}
	renewed := cmp.Or(lease.Spec.RenewTime, lease.Spec.AcquireTime, &metav1.MicroTime{Time: lease.CreationTimestamp.Time}).Time
	local := conn.Clock().Local(renewed, time.Now())
	if local.IsZero() {
		renewed = time.Time{}
	}
	left := time.Until(local.Add(leasePatience))
	if left <= 0 {
		return Reading{Apply: func(f *Facts) { f.VersionLease = &LapsedLease{renewed} }}
	}
	return Reading{
		Apply: func(f *Facts) { f.VersionLease = nil },
		Lasts: func(refresh time.Duration) time.Duration { return min(refresh, left+time.Second) },
	}
}
