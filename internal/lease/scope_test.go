package lease

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestShardsAreEvenAndAddingOneMovesOnlyItsShare(t *testing.T) {
	const clusters = 5000
	for shards := 1; shards <= 8; shards++ {
		sizes, moved := make([]int, shards), 0
		for i := range clusters {
			name := types.NamespacedName{Namespace: fmt.Sprint("cluster-", i), Name: fmt.Sprint("cluster-", i)}
			before, after := ShardOf(name, shards), ShardOf(name, shards+1)
			sizes[before]++
			if before != after {
				if moved++; after != shards {
					t.Fatalf("%s moved from shard %d to the old shard %d", name, before, after)
				}
			}
		}
		for _, size := range append(sizes, moved*(shards+1)/shards) {
			if fair := clusters / shards; size < fair*85/100 || size > fair*115/100 {
				t.Errorf("%d shards: sizes %v, and %d moved to a new one", shards, sizes, moved)
			}
		}
	}
}

// Two releases run side by side during an update, and must agree on owners and on Leases.
func TestShardsAndLeaseNamesNeverChange(t *testing.T) {
	var owners []int
	for _, name := range strings.Fields("a b c d e f g h") {
		owners = append(owners, ShardOf(types.NamespacedName{Namespace: "fleet", Name: name}, 5))
	}
	if got, want := fmt.Sprint(owners), "[0 1 0 2 3 4 0 1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, test := range []struct{ namespace, selector, shard, want string }{
		{"", "", "", "spokewatch-hub"},
		{"", "", "0/1", "spokewatch-hub"},
		{"", "", "1/2", "spokewatch-hub-shard-1-of-2"},
		{"team", "", "", "spokewatch-hub-75c910ca25"},
		{"", "a=1,b=2", "", "spokewatch-hub-238970dc67"},
		{"", "b=2, a=1", "0/3", "spokewatch-hub-238970dc67-shard-0-of-3"},
	} {
		s, err := ParseScope(test.namespace, test.selector, test.shard)
		if err != nil || s.LeaseName() != test.want {
			t.Errorf("%+v: got %s, %v", test, s.LeaseName(), err)
		}
	}
}

func TestBadScopesAreRefused(t *testing.T) {
	for _, shard := range []string{"1", "2/2", "-1/2", "0/0", "a/b", "0/2/3", "0/99999"} {
		if _, err := ParseScope("", "", shard); err == nil || !strings.Contains(err.Error(), shard) {
			t.Errorf("--shard %s: got %v", shard, err)
		}
	}
	for _, test := range []struct{ namespace, selector string }{{"No Good", ""}, {"", "a in ("}, {"", "!zone.spokewatch.io/a"}} {
		if _, err := ParseScope(test.namespace, test.selector, ""); err == nil {
			t.Errorf("%+v was accepted", test)
		}
	}
}

func TestOverlapsAgreesWithTheShardsOfAFleet(t *testing.T) {
	shards := []string{"0/1", "0/2", "1/2", "0/3", "1/3", "2/3", "3/5"}
	for _, a := range shards {
		for _, b := range shards {
			first, _ := ParseScope("", "", a)
			second, _ := ParseScope("", "", b)
			shared := false
			for i := range 200 {
				cluster := types.NamespacedName{Namespace: "ns", Name: strconv.Itoa(i)}
				shared = shared || first.Owns(cluster) && second.Owns(cluster)
			}
			if first.Overlaps(second) != shared {
				t.Errorf("%s and %s: got %t", a, b, !shared)
			}
		}
	}
}
