package status

import (
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/replace"
	"github.com/spokewatch/spokewatch/pkg/report"
)

func TestAdviceOnDeadMembers(t *testing.T) {
	for dead, want := range map[string]string{
		"m1":     "take out no other node. Just before replacing it, run `spokewatch check one -n team --for replace --node m1`.",
		"m1 m2":  "Bring back m1, m2, and take out no node before then.",
		"$(m1);": "take out no other node.",
	} {
		nodes := []replace.Node{{Name: "a", Ready: true}, {Name: "b", Ready: true}, {Name: "c", Ready: true}, {Name: "d", Ready: true}, {Name: "e", Ready: true}}
		for i, name := range strings.Fields(dead) {
			nodes[i] = replace.Node{Name: name}
		}
		step := etcdStep(inventory.Cluster{
			Ref:    inventory.Ref{Namespace: "team", Name: "one"},
			Report: &report.Report{Replace: &replace.Status{Nodes: nodes}, Etcd: &etcd.Status{Members: &etcd.Members{Total: 5, Healthy: 4}}},
		})
		if !strings.Contains(step, want) || strings.Contains(step, "--node $") {
			t.Errorf("with %s dead: %q", dead, step)
		}
	}
}
