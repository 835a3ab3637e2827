package source

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/version"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/release"
)

// APIs are the APIRequestCounts, which tell who still calls an API that is to be removed.
//
// There is one for each API, it can pass 100 KB, and it never stops changing. So they are listed as
// a Table, the few that matter are read whole, and that is done seldom.
var APIs = &Source{
	Name: "APIRequestCounts",
	Rights: []rbacv1.PolicyRule{
		may([]string{"get", "list"}, "apiserver.openshift.io", "apirequestcounts"),
		{NonResourceURLs: []string{"/version"}, Verbs: []string{"get"}},
	},
	Needless: before48,
	Reread:   readAPIs,
	Trigger:  func(f *Facts) string { return f.Version.Upgrade.Version },
}

// APIFacts are the facts about calls to APIs that are to be removed.
type APIFacts struct {
	// Kubernetes is the version that the spoke's API server runs.
	Kubernetes release.Minor
	Called     []CalledAPI
}

// CalledAPI is an API that someone has called in the last day, and that the next version of Kubernetes
// or an earlier one removes.
type CalledAPI struct {
	Name      string
	RemovedIn release.Minor
	// Callers is one line that names the first few.
	Callers string
}

const (
	apisPath = "/apis/apiserver.openshift.io/v1/apirequestcounts"
	// The server loads each object whole to make its row.
	apisPerPage = 100
	maxAPIs     = 10_000
	// Kubernetes has never had more than a few dozen APIs marked for removal at one time.
	maxDoomedAPIs = 1_000
	// The counts cover a day, so they are read at every so many refreshes: hourly, by default.
	apiRefreshes = 15
)

// apiRow is a row of the Table, or the whole object if a gateway has dropped the request for one.
type apiRow struct {
	Cells    []jsontext.Value `json:"cells"`
	Metadata metadata         `json:"metadata"`
	Status   struct {
		RemovedInRelease string `json:"removedInRelease"`
	} `json:"status"`
}

// doomedAPI is an API that some version of Kubernetes removes.
type doomedAPI struct{ name, removedIn string }

func readAPIs(ctx context.Context, conn *remote.Conn) Reading {
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	var apis APIFacts
	doomed, failure := listDoomedAPIs(ctx, conn)
	if failure == nil && len(doomed) > 0 {
		apis, failure = readCallers(ctx, conn, doomed)
	}
	if failure != nil {
		return Reading{Failure: failure}
	}
	return Reading{
		Apply: func(f *Facts) { f.APIs = apis },
		Lasts: func(refresh time.Duration) time.Duration { return apiRefreshes * refresh },
	}
}

func listDoomedAPIs(ctx context.Context, conn *remote.Conn) (doomed []doomedAPI, failure *remote.Failure) {
	const nameCell, removedCell, maxVersionBytes = 0, 1, 64
	failure = listPages(ctx, conn, cellsOnly(apisPath), apisPerPage, maxAPIs, func(row *apiRow) *remote.Failure {
		api := doomedAPI{row.Metadata.Name, row.Status.RemovedInRelease}
		if len(row.Cells) > removedCell && (json.Unmarshal(row.Cells[nameCell], &api.name) != nil || json.Unmarshal(row.Cells[removedCell], &api.removedIn) != nil) {
			return garbled
		}
		switch {
		case api.name == "":
			return garbled
		case api.removedIn == "":
			return nil
		case len(api.removedIn) > maxVersionBytes, len(validation.IsDNS1123Subdomain(api.name)) > 0:
			return garbled // The name becomes part of a path.
		case len(doomed) == maxDoomedAPIs:
			return tooMany(maxDoomedAPIs, "APIs that are to be removed")
		}
		doomed = append(doomed, api)
		return nil
	})
	return doomed, failure
}

func readCallers(ctx context.Context, conn *remote.Conn, doomed []doomedAPI) (apis APIFacts, failure *remote.Failure) {
	server, failure := remote.Get[version.Info](ctx, conn, remote.Request{Path: "/version"})
	if failure != nil {
		return apis, failure
	}
	var known bool
	if apis.Kubernetes, known = release.MinorOf(server.GitVersion); !known {
		return apis, &remote.Failure{Reason: remote.Garbled, Detail: "/version names no version"}
	}
	for _, api := range doomed {
		removedIn, known := release.MinorOf(api.removedIn)
		if !known || removedIn.X != apis.Kubernetes.X || removedIn.Y > apis.Kubernetes.Y+1 {
			continue
		}
		switch object, failure := getIfExists[apiObject](ctx, conn, apisPath+"/"+api.name); {
		case failure != nil:
			return apis, failure
		case object == nil:
		case object.Metadata.Name != api.name:
			return apis, garbled
		default:
			if callers := object.callers(); callers != "" {
				apis.Called = append(apis.Called, CalledAPI{api.name, removedIn, callers})
			}
		}
	}
	return apis, nil
}
