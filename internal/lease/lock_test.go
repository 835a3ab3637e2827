package lease

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// slowHub holds one Lease, and takes ten seconds to answer a write.
type slowHub struct {
	coordinationclient.LeaseInterface
	lease *coordinationv1.Lease
	err   error
}

func (h *slowHub) Leases(string) coordinationclient.LeaseInterface { return h }

func (h *slowHub) Get(context.Context, string, metav1.GetOptions) (*coordinationv1.Lease, error) {
	return h.lease.DeepCopy(), h.err
}

func (h *slowHub) Create(ctx context.Context, lease *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return h.Update(ctx, lease, metav1.UpdateOptions{})
}

func (h *slowHub) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	time.Sleep(10 * time.Second)
	if h.err == nil {
		h.lease = lease.DeepCopy()
	}
	return lease, h.err
}

func recordOf(holder string) resourcelock.LeaderElectionRecord {
	return resourcelock.LeaderElectionRecord{HolderIdentity: holder, LeaseDurationSeconds: 60, RenewTime: metav1.Now()}
}

func TestHeldUntilCountsFromBeforeTheLastRenewalThatLanded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hub, start := &slowHub{}, time.Now()
		lock := newLock(hub, "spokewatch", mustScope(t, "", "env=prod", ""), "me")
		expect := func(step string, err error, want time.Time) {
			t.Helper()
			if !errors.Is(err, hub.err) || !lock.HeldUntil().Equal(want) {
				t.Fatalf("%s: held until %s, want %s; error %v", step, lock.HeldUntil(), want, err)
			}
		}
		expect("at first", nil, time.Time{})
		time.Sleep(900 * time.Millisecond)
		expect("created", lock.Create(t.Context(), recordOf("me")), start.Add(60*time.Second))
		if got := Parse(hub.lease); got.Scope.Selector.String() != "env=prod" {
			t.Errorf("the new Lease says %+v", got)
		}
		expect("renewed", lock.Update(t.Context(), recordOf("me")), start.Add(70*time.Second))
		hub.err = errors.New("down")
		expect("not renewed", lock.Update(t.Context(), recordOf("me")), start.Add(70*time.Second))
		hub.err = nil
		expect("released", lock.Update(t.Context(), recordOf("")), time.Time{})
		if holder := Parse(hub.lease).Holder; holder != "" {
			t.Errorf("%q holds the released Lease", holder)
		}
	})
}

func TestTakingOverRecordsTheScopeAndAReplacedLeaderLeavesTheLeaseAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		scope := mustScope(t, "", "env=prod", "1/2")
		hub := &slowHub{lease: &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: scope.LeaseName(), Labels: map[string]string{"team": "a"}}}}
		first, second := newLock(hub, "spokewatch", scope, "first"), newLock(hub, "spokewatch", scope, "second")
		write := func(lock *Lock, holder string) {
			t.Helper()
			_, _, err := lock.Get(t.Context())
			if err := errors.Join(err, lock.Update(t.Context(), recordOf(holder))); err != nil {
				t.Fatal(err)
			}
		}
		write(first, "first")
		if got := Parse(hub.lease); got.Scope.LeaseName() != scope.LeaseName() || hub.lease.Labels["team"] != "a" {
			t.Errorf("the Lease has %+v", hub.lease.ObjectMeta)
		}
		write(second, "second")
		if _, _, err := first.Get(t.Context()); err != nil || !first.HeldUntil().IsZero() {
			t.Errorf("the replaced leader holds until %s; error %v", first.HeldUntil(), err)
		}
		write(first, "")
		if holder := Parse(hub.lease).Holder; holder != "second" {
			t.Errorf("the holder is %q", holder)
		}
	})
}
