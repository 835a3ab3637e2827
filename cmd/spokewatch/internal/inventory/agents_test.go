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
	selecting := func(selector string) coordinationv1.Lease {
		l := held("0-of-1", "")
		l.Annotations = map[string]string{wellknown.LeaseAnnotationSelector: selector}
		return l
	}
	type leases = []coordinationv1.Lease
	const none = "for these clusters"
	// Among five shards, these belong to shards 0, 1 and 2.
	objects := []Object{{Ref: Ref{"fleet", "a"}, AllLabels: map[string]string{"canary": "true"}}, {Ref: Ref{"fleet", "b"}}, {Ref: Ref{"fleet", "d"}}}
	for name, test := range map[string]struct {
		leases  leases
		warning string
		running int
	}{
		"no Lease":                       {nil, none, 0},
		"held":                           {leases{held("0-of-1", "")}, "", 1},
		"released":                       {leases{lease("", "0-of-1", "", 0)}, none, 0},
		"expired":                        {leases{lease("pod", "0-of-1", "", 61*time.Second)}, none, 0},
		"an empty Lease":                 {leases{{}}, none, 0},
		"every shard that has a cluster": {leases{held("0-of-5", ""), held("1-of-5", ""), held("2-of-5", ""), held("3-of-5", "")}, "", 3},
		"a dead shard":                   {leases{held("1-of-5", ""), lease("pod", "0-of-5", "", time.Hour)}, "shard 0, 2 (of 5)", 1},
		"an old layout lingers":          {leases{held("0-of-1", ""), held("0-of-5", ""), lease("", "1-of-5", "", time.Hour)}, "", 2},
		"a canary":                       {leases{selecting("canary=true")}, "--selector matches fleet/b, fleet/d, so", 1},
		"a canary and the rest":          {leases{selecting("canary=true"), selecting("!canary"), selecting("env=none")}, "", 2},
		"only another namespace":         {leases{held("0-of-1", "c")}, none, 0},
		"a junk shard label":             {leases{held("0-of-999999999", "")}, "", 1},
	} {
		agents := agentsOf(test.leases, now)
		if got := agents.Absence(objects); !strings.Contains(got, test.warning) || test.warning == "" && got != "" {
			t.Errorf("%s: the warning is %q, want %q", name, got, test.warning)
		}
		if got := agents.Running(objects); len(got) != test.running {
			t.Errorf("%s: running are %q, want %d", name, got, test.running)
		}
	}
	const want = "for namespace other, so"
	if got := agentsOf(leases{held("0-of-1", "fleet")}, now).Absence(append(objects, Object{Ref: Ref{"other", "a"}})); !strings.Contains(got, want) {
		t.Errorf("one namespace of two: the warning is %q, want %q", got, want)
	}
}
