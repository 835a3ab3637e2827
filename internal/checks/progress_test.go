package checks

import (
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func (tr *trial) expectState(d time.Duration, want readiness.UpdateState) {
	tr.t.Helper()
	if got := tr.after(d).UpdateState; got != want {
		tr.t.Fatalf("the update state is %s, want %s", got, want)
	}
}

func TestAnOperatorThatReachesTheNewVersionIsProgress(t *testing.T) {
	tr := newTrial(t)
	tr.Version.Updating, tr.Version.Latest = true, readiness.Update{From: "4.18.9", To: "4.19.3"}
	tr.Operators = []source.Operator{{Name: "dns", Version: "4.18.9"}, {Name: "etcd", Version: "4.18.9"}}
	tr.expectState(0, readiness.ControlPlane)
	tr.Operators[1].Version = "4.19.3"
	tr.expectState(time.Hour, readiness.ControlPlane)
	tr.expectState(DefaultStallAfter-time.Second, readiness.ControlPlane)
	tr.expectState(time.Second, readiness.Stalled)
	if got, want := tr.last.Update.WaitingOn, "operator dns; nothing is progressing"; got != want {
		t.Errorf("it waits on %q, want %q", got, want)
	}
	tr.restart()
	tr.expectState(time.Second, readiness.Stalled)

	// What happens while no agent runs is progress too.
	tr.restart()
	tr.Operators[0].Version = "4.19.3"
	tr.expectState(time.Second, readiness.ControlPlane)
}

func TestALayeredRolloutLastsFromOneNodeToTheNext(t *testing.T) {
	tr := newTrial(t)
	tr.Pools = []source.Pool{{Name: "worker", Machines: 3, Updated: 2, Conditions: source.Conditions{{Type: "Updating", Status: "True"}}}}
	// A node that joins makes a pool look the same.
	tr.expectState(0, readiness.Idle)
	tr.Nodes.Held = []source.HeldNode{{Name: "w", Pool: "worker", Rolling: true, Doing: readiness.Draining, Seen: tr.now}}
	tr.expectState(time.Second, readiness.NodesRolling)
	tr.Nodes.Held = nil
	tr.expectState(time.Minute, readiness.NodesRolling)
	tr.Pools[0].Updated = 3
	tr.expectState(time.Minute, readiness.Idle)
}

func TestANodeIsNamedOnceItIsSlow(t *testing.T) {
	tr := newTrial(t)
	tr.Pools = []source.Pool{{Name: "worker", Behind: true}}
	tr.after(0)
	tr.Nodes.Held = []source.HeldNode{
		{Name: "other", Pool: "infra", Doing: readiness.Cordoned, Seen: tr.now.Add(time.Hour)},
		{Name: "w", Pool: "worker", Rolling: true, Doing: readiness.Draining, Since: tr.now},
	}
	if got := tr.after(slowNode - time.Second).Update.WaitingOn; got != "pool worker" || !tr.due.Equal(tr.now.Add(time.Second)) {
		t.Errorf("it waits on %q, and looks again at %s", got, tr.due)
	}
	if got, want := tr.after(time.Second).Update.WaitingOn, "node w (draining since 2027-01-31T12:00:00Z); pool worker"; got != want {
		t.Errorf("it waits on %q, want %q", got, want)
	}
}

func TestANodeThatJoinsOrRebootsDoesNotRewriteAStall(t *testing.T) {
	tr := newTrial(t)
	tr.Pools = []source.Pool{{Name: "worker", Behind: true}}
	tr.Nodes.Held = []source.HeldNode{{Name: "w", Pool: "worker", Rolling: true, Doing: readiness.Draining, Since: tr.now}}
	tr.after(0)
	tr.expectState(DefaultStallAfter, readiness.Stalled)
	want := tr.last.Update.WaitingOn
	tr.Nodes.NotReady = []source.NotReadyNode{{Name: "new", Pool: "worker", Since: tr.now}}
	if got := tr.after(time.Minute).Update.WaitingOn; got != want {
		t.Errorf("it waits on %q, want %q", got, want)
	}
}
