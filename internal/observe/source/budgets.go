package source

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Budgets are the PodDisruptionBudgets, which can keep a node from being drained.
//
// They change with every pod, so they are not watched. A Table says which allow no disruption, at a
// twentieth of the size of the whole list, and only those are read whole.
var Budgets = &Source{
	Name:   "PodDisruptionBudgets",
	Rights: "list poddisruptionbudgets.policy in every namespace",
	Reread: readBudgets,
	Skip:   func(f *Facts) bool { return f.Topology == configv1.SingleReplicaTopologyMode },
}

const (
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

func readBudgets(ctx context.Context, conn *remote.Conn) Reading {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	requests, failure := budgetsWorthReading(ctx, conn)
	if failure != nil && !isNotFound(failure) {
		return Reading{Failure: failure}
	}
	var budgets readiness.Budgets
	for _, request := range requests {
		failure := listPages(ctx, conn, request, budgetsPerPage, maxBudgets, func(object *readiness.BudgetObject) *remote.Failure {
			if object.Metadata.Name == "" {
				return garbled
			}
			budgets = budgets.Merge(readiness.BudgetOf(object, time.Now()))
			return nil
		})
		if failure != nil {
			return Reading{Failure: failure}
		}
	}
	reading := Reading{Apply: func(f *Facts) { f.Budgets = &readiness.Budgets{Blocking: budgets.Blocking} }}
	if len(budgets.Blocking) == 0 && !budgets.Due.IsZero() {
		reading.Lasts = func(refresh time.Duration) time.Duration {
			return min(refresh, max(time.Until(budgets.Due), minBudgetInterval))
		}
	}
	return reading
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
