package source

import (
	"context"
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/internal/eviction"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/release"
)

// Budgets are the PodDisruptionBudgets, which can keep a node from being drained.
//
// They change with every pod, so they are not watched. Pods are listed only for the suspects: the budgets
// that have long allowed nothing, and those whose selectors may overlap.
var Budgets = &Source{
	Name: "PodDisruptionBudgets",
	Rights: []rbacv1.PolicyRule{
		may([]string{"list"}, "policy", "poddisruptionbudgets"),
		may([]string{"list"}, "", "pods"),
		may([]string{"list"}, "kubevirt.io", "virtualmachineinstances"),
		may([]string{"get"}, "admissionregistration.k8s.io", "validatingwebhookconfigurations", drainCleaner),
	},
	// A single node is updated without being drained.
	Needless: func(f *Facts) bool { return f.SingleNode() || before48(f) },
	Reread:   readBudgets,
}

// BudgetFacts say which budgets keep a pod from being evicted.
type BudgetFacts struct {
	// Holds are those that count.
	Holds []eviction.Hold
	// NeedPods is true if the agent may not list pods, and only they could tell whether another budget holds one.
	NeedPods bool

	// undated has the time at which each hold was first read, where the budget does not say when it began.
	undated map[string]time.Time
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
	// maxSelectorBytes bounds the selectors of all budgets together, which are kept during a read.
	maxSelectorBytes = 8 << 20
	// However many budgets are about to count, they are read no more often than this.
	minBudgetInterval = 5 * time.Second
)

// ListBudgets reads all of a cluster's budgets.
func ListBudgets(ctx context.Context, conn *remote.Conn) (*eviction.Budgets, *remote.Failure) {
	var all []*eviction.Budget
	selectorBytes := 0
	failure := listPages(ctx, conn, remote.Request{Path: budgetsPath}, budgetsPerPage, maxBudgets, func(object *policyv1.PodDisruptionBudget) *remote.Failure {
		// The namespace becomes part of a path.
		if object.Name == "" || tooLong(object.Name) || len(validation.IsDNS1123Label(object.Namespace)) > 0 {
			return garbled
		}
		if selectorBytes += object.Spec.Selector.Size(); selectorBytes > maxSelectorBytes {
			return tooMany(maxSelectorBytes>>20, "MiB of selectors")
		}
		if len(all) == maxBudgets {
			return tooMany(maxBudgets, "objects")
		}
		all = append(all, eviction.NewBudget(object))
		return nil
	})
	return eviction.Index(all), failure
}

// readBudgets judges each budget by the time of its reading, and has them read again when the next is due to count.
func readBudgets(ctx context.Context, conn *remote.Conn) Reading {
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	budgets, failure := ListBudgets(ctx, conn)
	if failure != nil {
		return Reading{Failure: failure}
	}
	now, untilNext := time.Now(), budgetPatience
	age := func(since time.Time) time.Duration { return now.Sub(conn.Clock().Local(since, now)) }
	overdue := func(since time.Time) bool { return !since.IsZero() && age(since) >= budgetPatience }
	overlapping := budgets.MayOverlap()
	var suspects []*eviction.Budget
	for _, b := range budgets.All {
		young := b.MayRefuse() && !b.Since.IsZero() && !overdue(b.Since)
		if young {
			untilNext = min(untilNext, budgetPatience-age(b.Since))
		}
		if b.MayRefuse() && !young || overlapping[b] {
			suspects = append(suspects, b)
		}
	}

	survey := eviction.NewSurvey(budgets)
	forbidden, failure := readUnless(func() *remote.Failure { return listPodsOf(ctx, conn, suspects, survey.See) }, remote.Forbidden)
	if forbidden {
		survey = eviction.NewSurvey(budgets)
	} else if failure == nil {
		failure = ReadOperators(ctx, conn, &survey.Operators, NeedsOf(suspects)...)
	}
	if failure != nil {
		return Reading{Failure: failure}
	}

	var facts BudgetFacts
	var undated []eviction.Hold
	for _, b := range suspects {
		switch hold, holds := survey.Hold(b); {
		case holds && (hold.Reason == eviction.Overlap || overdue(hold.Since)):
			facts.Holds = append(facts.Holds, hold)
		case forbidden:
			facts.NeedPods = facts.NeedPods || overlapping[b] || overdue(b.Since)
		case holds && hold.Since.IsZero():
			undated = append(undated, hold)
		}
	}
	return Reading{
		Apply: func(f *Facts) { f.Budgets = facts.withUndated(undated, f.Budgets.undated, now) },
		Lasts: func(refresh time.Duration) time.Duration { return min(refresh, max(untilNext, minBudgetInterval)) },
	}
}

// withUndated times holds from their first reading. A budget that has been edited while its controller is
// down refuses every eviction, and its status still tells of the time before.
func (facts BudgetFacts) withUndated(holds []eviction.Hold, firstRead map[string]time.Time, now time.Time) BudgetFacts {
	facts.Holds, facts.undated = slices.Clip(facts.Holds), make(map[string]time.Time, len(holds))
	for _, hold := range holds {
		if hold.Since = firstRead[hold.Budget]; hold.Since.IsZero() {
			hold.Since = now
		}
		if facts.undated[hold.Budget] = hold.Since; now.Sub(hold.Since) >= budgetPatience {
			facts.Holds = append(facts.Holds, hold)
		}
	}
	return facts
}

// NeedsOf lists what has to be read to know whether operators can move the pods that these budgets refuse.
func NeedsOf(budgets []*eviction.Budget) (needs []eviction.Need) {
	for _, b := range budgets {
		if need := b.Needs(); need != 0 && b.MayRefuse() && !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	return needs
}
