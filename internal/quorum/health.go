package quorum

import (
	"slices"
	"strings"

	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/spokewatch/spokewatch/internal/text"
)

// maxUnhealthy is well above the members of any real cluster.
const maxUnhealthy = 16

// Health is what the Etcd object says beyond the counts in Operator.
type Health struct {
	// Unhealthy names the members that are unhealthy or have not started, sorted. A member has the name of its node.
	Unhealthy []string
	// FencingDegraded is true if a two-node cluster reports that its fencing is broken, as it does from 4.22.
	FencingDegraded bool
	// CountsFrozen is the same as in Operator. The names are then as old as the counts.
	CountsFrozen bool
}

// ReadHealth reads the Etcd object.
func ReadHealth(object *operatorv1.Etcd) (health Health) {
	for _, condition := range object.Status.Conditions {
		switch condition.Type {
		case membersCondition:
			health.Unhealthy = parseUnhealthy(condition.Message)
		case frozenCondition:
			health.CountsFrozen = condition.Status == operatorv1.ConditionTrue
		case "PacemakerHealthCheckDegraded":
			health.FencingDegraded = condition.Status == operatorv1.ConditionTrue
		}
	}
	return health
}

// parseUnhealthy reads a message such as "2 of 3 members are available, master-1 is unhealthy".
func parseUnhealthy(message string) (names []string) {
	for clause := range strings.SplitSeq(message, ",") {
		name, trouble, _ := strings.Cut(strings.TrimSpace(clause), " ")
		if (trouble == "is unhealthy" || trouble == "has not started") && len(names) < maxUnhealthy {
			names = append(names, text.Name(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
