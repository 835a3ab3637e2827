package readiness

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/internal/release"
)

const maxCallers = 3

// sweepers call every API that exists, and stop by themselves when one is removed.
var sweepers = []string{
	"system:serviceaccount:kube-system:generic-garbage-collector",
	"system:serviceaccount:kube-system:namespace-controller",
	"system:kube-controller-manager",
	"system:cluster-policy-controller",
}

// APIObject is the part of an APIRequestCount that is read. The spoke itself forgets calls after
// 24 hours, and gives no times.
type APIObject struct {
	Metadata Metadata `json:"metadata"`
	Spec     struct {
		NumberOfUsersToReport int `json:"numberOfUsersToReport"`
	} `json:"spec"`
	Status struct {
		RemovedInRelease string    `json:"removedInRelease"`
		CurrentHour      apiHour   `json:"currentHour"`
		Last24h          []apiHour `json:"last24h"`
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

// APIs are the facts about calls to APIs that are to be removed.
type APIs struct {
	// kubernetes is the version that the spoke's API server runs.
	kubernetes release.Minor
	// called has the APIs with callers, by the Kubernetes version that removes them.
	called map[release.Minor][]Subject
}

// NewAPIs starts the facts for a spoke whose /version gives this gitVersion. It returns false if that is no version.
func NewAPIs(kubernetes string) (APIs, bool) {
	minor, ok := release.MinorOf(kubernetes)
	return APIs{kubernetes: minor}, ok
}

// Wants reports whether an APIRequestCount with this status.removedInRelease is worth reading whole.
// It no longer is once more APIs of that release have callers than a report names.
func (a APIs) Wants(removedInRelease string) bool {
	removed, ok := release.MinorOf(removedInRelease)
	return ok && removed.X == a.kubernetes.X && removed.Y <= a.kubernetes.Y+1 && len(a.called[removed]) < keptSubjects
}

// With returns the facts with those of one more APIRequestCount.
func (a APIs) With(object *APIObject) APIs {
	callers := callersOf(object)
	if len(callers) == 0 || !a.Wants(object.Status.RemovedInRelease) {
		return a
	}
	detail := "called by " + strings.Join(callers[:min(len(callers), maxCallers)], ", ")
	if len(callers) > maxCallers {
		detail += " and others"
	}
	removed, _ := release.MinorOf(object.Status.RemovedInRelease) // Wants has checked it.
	subject := newSubject(object.Metadata.Name, "removed in Kubernetes "+removed.String(), detail, time.Time{})
	called := map[release.Minor][]Subject{}
	maps.Copy(called, a.called)
	called[removed] = merge(called[removed], []Subject{subject}, keptSubjects)
	return APIs{a.kubernetes, called}
}

func callersOf(object *APIObject) []string {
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
		return []string{"users that the cluster does not list"}
	}
	return slices.Sorted(maps.Keys(callers))
}

// removedAfter returns the called APIs that the minor version after running removes. OpenShift 4.N
// runs Kubernetes 1.(N+13). An update moves the API server first, and until it ends both versions count.
func (a *APIs) removedAfter(running release.Minor) []Subject {
	next := release.Minor{X: a.kubernetes.X, Y: a.kubernetes.Y + 1}
	if derived := (release.Minor{X: 1, Y: running.Y + 14}); running.X == 4 && derived != next {
		return merge(a.called[next], a.called[derived], keptSubjects)
	}
	return a.called[next]
}
