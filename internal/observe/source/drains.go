package source

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/spokewatch/spokewatch/internal/eviction"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Drains are the pods that are still on a node whose drain is taking long. They are read with the rights of Budgets.
var Drains = &Source{
	Name:       "Drains",
	Advisory:   true,
	Needless:   func(f *Facts) bool { return len(draining(f)) == 0 },
	RereadWith: readDrains,
	Trigger:    func(f *Facts) string { return fmt.Sprint(draining(f)) },
}

// Drain is what one node's drain waits on. Its Holdup is zero if nothing was found, or the drain is in good time.
type Drain struct {
	Node string
	eviction.Holdup
	// seen tells one drain of a node from the next.
	seen time.Time
}

// DrainOf returns nil unless this drain of the node has been looked at.
func (f *Facts) DrainOf(node HeldNode) *Drain {
	if i := slices.IndexFunc(f.Drains, func(d Drain) bool { return d.Node == node.Name && d.seen.Equal(node.Seen) }); i >= 0 {
		return &f.Drains[i]
	}
	return nil
}

const (
	// Most drains are over in this time, and cost no request.
	drainPatience = 5 * time.Minute
	// A report names only the few nodes that have been out of service for longest.
	maxDrains = 10
)

func draining(f *Facts) (nodes []HeldNode) {
	for _, node := range f.Nodes.Held {
		if node.Draining {
			node.Detail = "" // It is worded anew at each attempt, which is no reason to read again.
			nodes = append(nodes, node)
		}
	}
	slices.SortStableFunc(nodes, func(a, b HeldNode) int { return cmp.Or(a.Since, a.Seen).Compare(cmp.Or(b.Since, b.Seen)) })
	return nodes[:min(len(nodes), maxDrains)]
}

func readDrains(ctx context.Context, conn *remote.Conn, known Facts) Reading {
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	var drains []Drain
	var budgets *eviction.Budgets
	var failure *remote.Failure
	now, clock, untilNext := time.Now(), known.Nodes.Clock, time.Hour
	for _, node := range draining(&known) {
		drain := Drain{Node: node.Name, seen: node.Seen}
		if age := now.Sub(clock.Local(node.Since, now)); age < drainPatience && node.Doing != readiness.Degraded {
			drains, untilNext = append(drains, drain), min(untilNext, drainPatience-age)
			continue
		}
		if budgets == nil {
			if budgets, failure = ListBudgets(ctx, conn); failure != nil {
				return Reading{Failure: failure}
			}
		}
		onNode := url.Values{"fieldSelector": {fields.OneTermEqualSelector("spec.nodeName", node.Name).String()}}
		_, failure = readUnless(func() *remote.Failure {
			return listPods(ctx, conn, remote.Request{Path: podsPath, Query: onNode}, func(pod *eviction.Pod) {
				drain.Holdup = drain.Or(budgets.Holdup(pod, now.Add(clock.Ahead)))
			})
		}, remote.Forbidden)
		if failure != nil {
			return Reading{Failure: failure}
		}
		drains = append(drains, drain)
	}
	return Reading{
		Apply: func(f *Facts) { f.Drains = drains },
		Lasts: func(refresh time.Duration) time.Duration { return min(refresh, max(untilNext, minBudgetInterval)) },
	}
}
