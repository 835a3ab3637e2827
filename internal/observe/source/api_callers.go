package source

import (
	"maps"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/text"
)

const maxCallers = 3

// A sweeper discovers and watches every API, and stops by itself when one is removed.
type sweeper struct {
	// Either tells: the end of the account's name, or the product in the user agent. The controller
	// managers can appear as system:admin, and kube-state-metrics' user agent can be a bare version.
	account, agent string
	// mayWrite is false if a write by it comes from something that a person must change, such as a manifest.
	mayWrite bool
}

var sweepers = []sweeper{
	{account: "system:serviceaccount:kube-system:generic-garbage-collector", mayWrite: true},
	{account: "system:serviceaccount:kube-system:namespace-controller", mayWrite: true},
	{account: "system:kube-controller-manager", agent: "kube-controller-manager", mayWrite: true},
	{account: "system:cluster-policy-controller", agent: "cluster-policy-controller", mayWrite: true},
	{account: "kube-state-metrics", agent: "kube-state-metrics"},
	{account: "argocd-application-controller", agent: "argocd-application-controller"},
}

type apiCaller struct {
	Username     string    `json:"username"`
	UserAgent    string    `json:"userAgent"`
	RequestCount int64     `json:"requestCount"`
	ByVerb       []apiVerb `json:"byVerb"`
}

type apiVerb struct {
	Verb         string `json:"verb"`
	RequestCount int64  `json:"requestCount"`
}

func (c *apiCaller) sweeps() bool {
	product, _, _ := strings.Cut(c.UserAgent, "/")
	onlyReads := len(c.ByVerb) > 0 && !slices.ContainsFunc(c.ByVerb, func(v apiVerb) bool {
		return v.RequestCount > 0 && v.Verb != "get" && v.Verb != "list" && v.Verb != "watch"
	})
	return slices.ContainsFunc(sweepers, func(s sweeper) bool {
		return (strings.HasSuffix(c.Username, s.account) || s.agent != "" && product == s.agent) && (s.mayWrite || onlyReads)
	})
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
		RequestCount int64       `json:"requestCount"`
		ByUser       []apiCaller `json:"byUser"`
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
				if user.RequestCount > 0 && !user.sweeps() {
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
