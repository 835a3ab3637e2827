package readiness_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func TestAControlPlanePoolIsBusyWhileAnyNodeMayReboot(t *testing.T) {
	const pool = `{"metadata": {"name": %q}, "spec": {"paused": %t, "configuration": {"name": %q}},
		"status": {"configuration": {"name": "old"}, "machineCount": 3, "unavailableMachineCount": %d,
		"conditions": [{"type": "Updating", "status": %q}]}}`
	for name, test := range map[string]struct {
		paused           bool
		target, updating string
		unavailable      int
		busy, cause      bool
	}{
		"at rest":                {target: "old", updating: "False"},
		"about to roll":          {target: "new", updating: "False", busy: true, cause: true},
		"rolling back":           {target: "old", updating: "True", busy: true},
		"paused just now":        {paused: true, target: "new", updating: "True", busy: true},
		"paused during a drain":  {paused: true, target: "new", updating: "False", unavailable: 1, busy: true},
		"paused with none begun": {paused: true, target: "new", updating: "False"},
	} {
		for role, runsEtcd := range map[string]bool{"master": true, "arbiter": true, "worker": false} {
			var object readiness.PoolObject
			if err := json.Unmarshal(fmt.Appendf(nil, pool, role, test.paused, test.target, test.unavailable, test.updating), &object); err != nil {
				t.Fatal(err)
			}
			if got := readiness.PoolOf(&object); got.ControlPlaneUpdating != (test.busy && runsEtcd) || (len(got.Updating) > 0) != test.cause {
				t.Errorf("%s, %s: got %+v", role, name, got)
			}
		}
	}
}
