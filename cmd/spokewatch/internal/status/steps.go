package status

import (
	"fmt"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// NextSteps says what a person can do about a cluster. It is empty when all is well. Last known
// facts are no ground for action, so a cluster that is not current gets only the way to become so.
func NextSteps(c inventory.Cluster) []string {
	if c.State != report.Current {
		return append([]string{stateStep(c)}, credentialSteps(c)...)
	}
	steps := credentialSteps(c)
	add := func(applies bool, step string) {
		if applies {
			steps = append(steps, step)
		}
	}
	add(c.Report == nil, "Run "+recheck(c)+" to have the agent write the report again.")
	steps = append(steps, updateSteps(c)...)
	add(c.Labels[wellknown.LabelZoneState] == string(zone.Drifted),
		"Move the etcd nodes back to "+c.Labels[wellknown.LabelPinnedZone]+", or pin anew once no volume depends on that zone.")
	add(c.Report != nil && c.Report.Zones != nil && c.Report.Zones.RequestProblem != "",
		"Correct or remove annotation "+wellknown.AnnotationPinZone+".")
	steps = append(steps, outageSteps(c)...)
	if step := etcdStep(c); step != "" {
		steps = append(steps, step)
	}
	add(c.Labels[wellknown.LabelEtcdUnsafeOverride] != "", "Remove the unsafe override from spec.unsupportedConfigOverrides of the cluster's Etcd object, unless it is meant.")
	return steps
}

func stateStep(c inventory.Cluster) string {
	switch c.State {
	case inventory.Unlabelled:
		return "Check that a hub agent is running, and that its --namespace, --selector and --shard include this cluster."
	case report.Deleting:
		return "Nothing: the cluster is being deleted, and the agent no longer follows it."
	case report.Stale:
		return "Nobody vouches for these labels. Check that a hub agent is running, that its --namespace, --selector and --shard include this cluster, " +
			"and that the hub gives it the cluster's Secret. The agent's next read ends this state."
	case report.Hibernating:
		// The commands read only metadata, so they cannot tell which of the two it is.
		return "Look at spec.powerState. If it is Hibernating and you need fresh facts, resume the cluster. " +
			"If not, Hive is waiting for the machines to start, and the ClusterDeployment's Ready condition says how far they are."
	case report.Paused:
		return "Remove annotation " + wellknown.HiveReconcilePause + " if you need fresh facts."
	case report.Installing:
		return "Wait for the install to finish."
	case report.Fake:
		return "Nothing: a fake cluster has no facts to read."
	default:
		return "Put right what the state's message describes, then run " + recheck(c) + "."
	}
}

// recheck is the command that reads the cluster again. One with no namespace was read without a hub.
func recheck(c inventory.Cluster) string {
	if c.Namespace == "" {
		return "`spokewatch inspect` again"
	}
	return fmt.Sprintf("`spokewatch resync %s -n %s`", c.Name, c.Namespace)
}
