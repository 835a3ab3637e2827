package inventory

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestWhatLeasesTell(t *testing.T) {
	now := time.Now()
	lease := func(holder, shard, namespace string, age time.Duration) coordinationv1.Lease {
		return coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{wellknown.LeaseLabelShard: shard, wellknown.LeaseLabelNamespace: namespace}},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(60)), RenewTime: &metav1.MicroTime{Time: now.Add(-age)}},
		}
	}
	held := func(shard, namespace string) coordinationv1.Lease { return lease("pod", shard, namespace, time.Second) }
	type leases = []coordinationv1.Lease
	const none = "for these clusters"
	objects := []Object{{Ref: Ref{"a", "one"}}, {Ref: Ref{"b", "one"}}, {Ref: Ref{"b", "two"}}}
	for name, test := range map[string]struct {
		leases  leases
		warning string
		running int
	}{
		"no Lease":               {nil, none, 0},
		"held":                   {leases{held("0-of-1", "")}, "", 1},
		"released":               {leases{lease("", "0-of-1", "", 0)}, none, 0},
		"expired":                {leases{lease("pod", "0-of-1", "", 61*time.Second)}, none, 0},
		"an empty Lease":         {leases{{}}, none, 0},
		"every shard":            {leases{held("0-of-2", ""), held("1-of-2", "")}, "", 2},
		"a dead shard":           {leases{held("1-of-3", ""), lease("pod", "0-of-3", "", time.Hour)}, "shard 0, 2 (of 3)", 1},
		"an old layout lingers":  {leases{held("0-of-1", ""), held("0-of-2", ""), lease("", "1-of-2", "", time.Hour)}, "", 2},
		"one namespace of two":   {leases{held("0-of-1", "a")}, "for namespace b, so", 1},
		"only another namespace": {leases{held("0-of-1", "c")}, none, 0},
		"a junk shard label":     {leases{held("0-of-999999999", "")}, "", 1},
	} {
		agents := agentsOf(test.leases, now)
		if got := agents.Absence(objects); !strings.Contains(got, test.warning) || test.warning == "" && got != "" {
			t.Errorf("%s: the warning is %q, want %q", name, got, test.warning)
		}
		if got := agents.Running(objects); len(got) != test.running {
			t.Errorf("%s: running are %q, want %d", name, got, test.running)
		}
	}
}
