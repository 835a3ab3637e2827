package lease

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// PodNamespace returns the namespace of the pod that this process runs in, where Leases go by default.
func PodNamespace() (string, error) {
	namespace, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	return strings.TrimSpace(string(namespace)), err
}

// Lock is client-go's Lease lock with two additions: each write records the agent's scope on the
// Lease, and HeldUntil tells how long this process may act as the leader.
type Lock struct {
	resourcelock.LeaseLock
	// Unvouched is asked at each write. Set it before the election starts.
	Unvouched func() Objects

	mu        sync.Mutex
	heldUntil time.Time
	// takenOver means that the last read showed another holder.
	takenOver bool
}

var _ resourcelock.Interface = (*Lock)(nil)

// NewLock returns the lock of the scope's Lease in this namespace, or in the pod's for "".
func NewLock(config *rest.Config, namespace string, scope Scope, renewDeadline time.Duration) (*Lock, error) {
	if namespace == "" {
		var err error
		if namespace, err = PodNamespace(); err != nil {
			return nil, errors.New("--leader-elect needs --leader-election-namespace outside a pod")
		}
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("naming the Lease's holder: %w", err)
	}
	config = rest.AddUserAgent(rest.CopyConfig(config), "leader-election")
	// One request that hangs must leave time for another before the deadline.
	config.Timeout = max(renewDeadline/2, time.Second)
	client, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("creating a client for the Lease: %w", err)
	}
	return newLock(client, namespace, scope, host+"_"+string(uuid.NewUUID())), nil
}

func newLock(client coordinationclient.LeasesGetter, namespace string, scope Scope, identity string) *Lock {
	l := &Lock{Unvouched: AllObjects}
	l.LeaseLock = resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: scope.LeaseName()},
		Client:     stamper{client.Leases(namespace), func(lease *coordinationv1.Lease) { scope.Stamp(lease, l.Unvouched()) }},
		LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}
	return l
}

// HeldUntil is the time before which no standby can have taken the Lease, or the zero time while
// this process does not hold it. A leader checks it before each write, because one that was frozen
// takes a while to learn that it has been replaced.
func (l *Lock) HeldUntil() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.heldUntil
}

// Get reads the Lease.
func (l *Lock) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.LeaseLock.Get(ctx)
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.takenOver = record.HolderIdentity != l.Identity(); l.takenOver {
			l.heldUntil = time.Time{}
		}
	}
	return record, raw, err
}

// Create makes the Lease.
func (l *Lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.hold(ctx, record, l.LeaseLock.Create)
}

// Update takes, renews or releases the Lease.
func (l *Lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if record.HolderIdentity == l.Identity() {
		return l.hold(ctx, record, l.LeaseLock.Update)
	}
	l.mu.Lock()
	l.heldUntil = time.Time{}
	takenOver := l.takenOver
	l.mu.Unlock()
	if takenOver {
		// The elector releases on the strength of what it last saw, which after a freeze would
		// take the Lease away from the successor.
		return nil
	}
	return l.LeaseLock.Update(ctx, record)
}

func (l *Lock) hold(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	// The elector took RenewTime before this request. A standby compares it in whole seconds, so it
	// may have been counting since the start of that second.
	renewed := record.RenewTime.Add(-time.Duration(record.RenewTime.Nanosecond()))
	if err := write(ctx, record); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heldUntil, l.takenOver = renewed.Add(time.Duration(record.LeaseDurationSeconds)*time.Second), false
	return nil
}

// stamper is a client for one namespace's Leases that records the scope in each that it writes.
type stamper struct {
	coordinationclient.LeaseInterface
	stamp func(*coordinationv1.Lease)
}

func (s stamper) Leases(string) coordinationclient.LeaseInterface { return s }

func (s stamper) Create(ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	s.stamp(lease)
	return s.LeaseInterface.Create(ctx, lease, options)
}

func (s stamper) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	s.stamp(lease)
	return s.LeaseInterface.Update(ctx, lease, options)
}
