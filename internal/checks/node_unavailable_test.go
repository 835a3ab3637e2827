package checks

import (
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func TestAdviceSaysWhatAHeldNodeWouldHold(t *testing.T) {
	for etcd, want := range map[bool]string{false: "Accept NodeUnavailable:n if its pool may wait", true: "Accept NodeUnavailable:n if the whole update may wait"} {
		tr := newTrial(t)
		tr.Nodes.Held = []source.HeldNode{{Name: "n", Etcd: etcd, Doing: readiness.Cordoned, Since: tr.now}}
		if got := tr.after(nodePatience).Cause(NodeUnavailable).Advice; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
