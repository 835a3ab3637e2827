package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/text"
)

const maxCallers = 3

// sweepers call every API that exists, and stop by themselves when one is removed.
var sweepers = []string{
	"system:serviceaccount:kube-system:generic-garbage-collector",
	"system:serviceaccount:kube-system:namespace-controller",
	"system:kube-controller-manager",
	"system:cluster-policy-controller",
}

// apiObject is the part of an APIRequestCount that is read. The spoke itself forgets calls after
// 24 hours, and gives no times.
type apiObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		NumberOfUsersToReport int `json:"numberOfUsersToReport"`
	} `json:"spec"`
	Status struct {
		CurrentHour apiHour   `json:"currentHour"`
		Last24h     []apiHour `json:"last24h"`
	} `json:"status"`
}

type apiHour struct {
	ByNode []struct {
		RequestCount int64 `json:"requestCount"`
		ByUser       []struct {
			Username     string `json:"username"`
			RequestCount int64  `json:"requestCount"`
		} `json:"byUser"`
	} `json:"byNode"`
}

// callers names the first few that count, or is empty if there are none.
func (object *apiObject) callers() string {
	callers, unlisted := map[string]bool{}, false
	for _, hour := range append(slices.Clip(object.Status.Last24h), object.Status.CurrentHour) {
		for _, node := range hour.ByNode {
			var listed int64
			for _, user := range node.ByUser {
				listed += user.RequestCount
				if user.RequestCount > 0 && !slices.Contains(sweepers, user.Username) {
					callers[user.Username] = true
				}
			}
			// The spoke lists only its busiest callers, so sweepers may have crowded out the others.
			full := len(node.ByUser) == 0 || len(node.ByUser) == object.Spec.NumberOfUsersToReport
			unlisted = unlisted || full && node.RequestCount > listed
		}
	}
	if len(callers) == 0 && unlisted {
		return "users that the cluster does not list"
	}
	names := slices.Sorted(maps.Keys(callers))
	line := strings.Join(names[:min(len(names), maxCallers)], ", ")
	if len(names) > maxCallers {
		line += " and others"
	}
	return text.Line(line, text.MaxLineBytes)
}
