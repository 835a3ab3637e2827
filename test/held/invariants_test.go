package held

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const identityLabel = "held.example.com/identity"

// Every cluster in this test has these for good, once it has been read.
var permanentFacts = []string{
	"state", "upgradeable", "version", "minor-version", "updating",
	"zone-state", "survives-zone-loss", "topology", "etcd-scaling-strategy", "etcd-safe-to-scale",
}

// checkEveryVersion holds each version of each ClusterDeployment to the invariants until ctx ends,
// shows it to the timer of the cluster with that identity, and returns how many it saw.
func checkEveryVersion(ctx context.Context, t *testing.T, scene *testbed.Scene, timerOf func(identity string) *gateTimer) (versions int) {
	all := &metav1.PartialObjectMetadataList{}
	all.SetGroupVersionKind(hivev1.SchemeGroupVersion.WithKind("ClusterDeploymentList"))
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		// The hub restarts now and then, which ends the watch. It may come back from a backup.
		previous := map[types.UID]testbed.Labels{}
		watcher, err := scene.Client.Watch(ctx, all, client.InNamespace(scene.Namespace), client.HasLabels{identityLabel})
		if err != nil {
			continue
		}
		for event := range watcher.ResultChan() {
			if cd, ok := event.Object.(*metav1.PartialObjectMetadata); ok {
				versions++
				labels := testbed.LabelsOf(cd.Labels)
				timerOf(cd.Labels[identityLabel]).setLabels(labels)
				// Only a person's `kubectl replace` leaves no label at all.
				if err := checkStep(previous[cd.UID], labels, cd.Labels[identityLabel]); err != nil && len(labels) > 0 {
					t.Errorf("%s: %v\nbefore: %v\nafter:  %v", cd.Name, err, previous[cd.UID], labels)
				}
				previous[cd.UID] = labels
			}
		}
	}
	return versions
}

func checkStep(before, after testbed.Labels, identity string) error {
	for _, key := range permanentFacts {
		if before[key] != "" && after[key] == "" {
			return fmt.Errorf("%s vanished", key)
		}
	}
	pin, released := before["pinned-zone"], after["pinned-zone"] == "" && after["survives-zone-loss"] == "true"
	switch blocked := after["upgradeable"] == "false"; {
	case pin != "" && after["pinned-zone"] != pin && !released:
		return fmt.Errorf("the pin to %s moved", pin)
	case isForeign(after["version"], "4."+identity+"."), after["minor-version"] != "" && after["minor-version"] != "4."+identity,
		isForeign(after["upgrade-blocker"], "Cluster"+identity+"Reason"):
		return fmt.Errorf("it has another cluster's facts")
	case after["state"] == "":
		// A patch that carries only the UID may land just after a `kubectl replace`. The next one brings the rest.
	case after["zone-state"] != "" && after["zone/a"]+after["zone/b"] == "":
		return fmt.Errorf("the zone labels vanished")
	case blocked != (after["hive"] == "true"), blocked != (after["upgrade-blocker"] != ""), after["version"] != "" && after["minor-version"] == "":
		return fmt.Errorf("the upgrade labels disagree")
	}
	return nil
}

func isForeign(value, ownPrefix string) bool {
	return value != "" && !strings.HasPrefix(value, ownPrefix)
}
