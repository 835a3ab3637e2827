package updates

import (
	"testing"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
)

func TestAClusterAtRestIsListedWhileAPausedPoolIsBehind(t *testing.T) {
	status := &readiness.Status{UpdateState: readiness.Idle}
	c := inventory.Cluster{Report: &report.Report{Readiness: status}}
	if item, listed := ItemOf(c); listed {
		t.Errorf("a cluster at rest is listed: %+v", item)
	}
	status.NodesBehind, status.PausedPools = true, []string{"gpu", "worker"}
	if item, listed := ItemOf(c); !listed || item.WaitingOn != "paused pool gpu, worker" {
		t.Errorf("listed is %t, as %+v", listed, item)
	}
}
