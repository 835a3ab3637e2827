package source

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
)

// Budgets are the PodDisruptionBudgets, which can keep a node from being drained.
//
// They change with every pod, so they are not watched. A Table says which allow no disruption, at a
// twentieth of the size of the whole list, and only those are read whole.
var Budgets = &Source{
	Name:   "PodDisruptionBudgets",
	Rights: []rbacv1.PolicyRule{may([]string{"list"}, "policy", "poddisruptionbudgets")},
	// A single node is updated without being drained.
	Needless: func(f *Facts) bool { return f.SingleNode() || before48(f) },
	Reread:   readBudgets,
}

// Budget is a PodDisruptionBudget with healthy pods that has allowed no disruption for too long.
type Budget struct {
	Namespace, Name string
	Since           time.Time
}

// before48 reports whether the cluster is older than the APIs that came with OpenShift 4.8.
func before48(f *Facts) bool {
	return f.Version.Running.X == 4 && f.Version.Running.Before(release.Minor{X: 4, Y: 8})
}

const (
	// A budget allows no disruption for a few minutes in any rollout of its pods.
	budgetPatience = 15 * time.Minute

	budgetsPath    = "/apis/policy/v1/poddisruptionbudgets"
	budgetsPerPage = 500
	maxBudgets     = 50_000
	// With more names than this to look up, one list of all the budgets is cheaper.
	maxBudgetLookups = 5
	// However many budgets are about to count, they are read no more often than this.
	minBudgetInterval = 5 * time.Second
)

// budgetRow has no cells if a gateway has dropped the request for a Table.
type budgetRow struct {
	Cells []jsontext.Value `json:"cells"`
}

type budgetObject struct {
	Metadata metadata `json:"metadata"`
	Status   struct {
		DisruptionsAllowed int64       `json:"disruptionsAllowed"`
		CurrentHealthy     int64       `json:"currentHealthy"`
		Conditions         []condition `json:"conditions"`
	} `json:"status"`
}

// blockingSince tells since when the budget has kept healthy pods from being evicted.
func (b *budgetObject) blockingSince() (since time.Time, blocking bool) {
	if b.Status.DisruptionsAllowed > 0 || b.Status.CurrentHealthy == 0 {
		return since, false
	}
	for _, c := range b.Status.Conditions {
		if c.Type == "DisruptionAllowed" {
			// If it is True, an eviction has just taken the last disruption, and the condition has yet to follow.
			return c.LastTransitionTime.Time, c.Status != metav1.ConditionTrue
		}
	}
	// With no condition to say since when, the budget may never have allowed a disruption.
	return b.Metadata.CreationTimestamp.Time, true
}

// readBudgets judges each budget by the time of its reading, and has them read again when the next is due to count.
func readBudgets(ctx context.Context, conn *remote.Conn) Reading {
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	requests, failure := budgetsWorthReading(ctx, conn)
	if failure != nil {
		return Reading{Failure: failure}
	}
	var blocking []Budget
	untilNext := budgetPatience
	for _, request := range requests {
		failure := listPages(ctx, conn, request, budgetsPerPage, maxBudgets, func(object *budgetObject) *remote.Failure {
			switch since, blocks := object.blockingSince(); {
			case object.Metadata.Name == "":
				return garbled
			case !blocks:
			case time.Since(since) < budgetPatience:
				untilNext = min(untilNext, time.Until(since.Add(budgetPatience)))
			default:
				blocking = append(blocking, Budget{text.Name(object.Metadata.Namespace), text.Name(object.Metadata.Name), since})
			}
			return nil
		})
		if failure != nil {
			return Reading{Failure: failure}
		}
	}
	return Reading{
		Apply: func(f *Facts) { f.Budgets = blocking },
		Lasts: func(refresh time.Duration) time.Duration { return min(refresh, max(untilNext, minBudgetInterval)) },
	}
}

// budgetsWorthReading returns requests that between them list every budget that allows no disruption.
// A row does not give its namespace, so a budget is looked up by its name in all of them.
func budgetsWorthReading(ctx context.Context, conn *remote.Conn) ([]remote.Request, *remote.Failure) {
	const nameCell, allowedCell = 0, 3
	var names []string
	readAll := &remote.Failure{} // This only ends the list early.
	failure := listPages(ctx, conn, cellsOnly(budgetsPath), budgetsPerPage, maxBudgets, func(row *budgetRow) *remote.Failure {
		var name string
		var allowed int64
		switch {
		case len(row.Cells) <= allowedCell, json.Unmarshal(row.Cells[allowedCell], &allowed) != nil:
			return readAll
		case allowed > 0:
			return nil
		case json.Unmarshal(row.Cells[nameCell], &name) != nil, len(validation.IsDNS1123Subdomain(name)) > 0:
			return readAll
		case slices.Contains(names, name):
			return nil
		case len(names) == maxBudgetLookups:
			return readAll
		}
		names = append(names, name)
		return nil
	})
	if failure == readAll {
		return []remote.Request{{Path: budgetsPath}}, nil
	}
	var requests []remote.Request
	for _, name := range names {
		requests = append(requests, remote.Request{Path: budgetsPath, Query: byName(name)})
	}
	return requests, failure
}
