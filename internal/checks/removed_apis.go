package checks

import (
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// RemovedAPIs holds while someone calls an API that the next minor version removes.
const RemovedAPIs readiness.Name = "RemovedAPIs"

var removedAPIs = &check{
	name:      RemovedAPIs,
	needs:     []*source.Source{source.APIs, source.ClusterVersion},
	minorOnly: true,
	advice:    "Move each caller to a newer API, or accept ENTRY if it can do without. The cause goes a day after the last call: oc get apirequestcount NAME -o yaml",
	find: func(c *cluster) (found []readiness.Subject) {
		// OpenShift 4.N runs Kubernetes 1.(N+13). An update moves the API server first, and until it ends both versions count.
		next := release.Minor{X: c.APIs.Kubernetes.X, Y: c.APIs.Kubernetes.Y + 1}
		derived := release.Minor{X: 1, Y: c.Version.Running.Y + 14}
		for _, api := range c.APIs.Called {
			if api.RemovedIn == next || api.RemovedIn == derived && c.Version.Running.X == 4 {
				found = append(found, subject(api.Name, "removed in Kubernetes "+api.RemovedIn.String(), "called by "+api.Callers, time.Time{}))
			}
		}
		return oldestFirst(found)
	},
}
