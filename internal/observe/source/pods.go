package source

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/internal/eviction"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

const (
	podsPath = "/api/v1/pods"
	// A pod takes 5 to 30 KB.
	podsPerPage = 500
	// Kubernetes supports 150,000 pods.
	maxPods = 200_000
	// With more lists than this to ask for, fewer and wider ones are quicker.
	maxPodLists = 50
)

func tooLong(name string) bool { return len(name) > validation.DNS1123SubdomainMaxLength }

// ListAll hands each object of a list to each, page by page, and keeps none.
func ListAll[T any](ctx context.Context, conn *remote.Conn, request remote.Request, each func(*T) *remote.Failure) *remote.Failure {
	count := 0
	return listPages(ctx, conn, request, podsPerPage, maxPods, func(object *T) *remote.Failure {
		if count++; count > maxPods {
			return tooMany(maxPods, "objects")
		}
		return each(object)
	})
}

func listPods(ctx context.Context, conn *remote.Conn, request remote.Request, see func(*eviction.Pod)) *remote.Failure {
	return ListAll(ctx, conn, request, func(pod *eviction.Pod) *remote.Failure {
		if pod.Name == "" || tooLong(pod.Name) || tooLong(pod.Namespace) || tooLong(pod.Spec.NodeName) {
			return garbled
		}
		maps.DeleteFunc(pod.Labels, func(_, value string) bool { return tooLong(value) })
		see(pod)
		return nil
	})
}

// listPodsOf shows see every pod that it takes to judge the budgets, and perhaps others.
func listPodsOf(ctx context.Context, conn *remote.Conn, budgets []*eviction.Budget, see func(*eviction.Pod)) *remote.Failure {
	for _, request := range podRequests(budgets) {
		if failure := listPods(ctx, conn, request, see); failure != nil {
			return failure
		}
	}
	return nil
}

// podRequests asks for each budget's own pods while the budgets are few. Failing that it asks once in each
// of their namespaces, or once in all, for the pods that have the labels which all those budgets require.
func podRequests(budgets []*eviction.Budget) (requests []remote.Request) {
	var all []labels.Requirements
	byNamespace := map[string][]labels.Requirements{}
	for _, b := range budgets {
		if requirements, selects := b.Concerns(); selects {
			all, byNamespace[b.Namespace] = append(all, requirements), append(byNamespace[b.Namespace], requirements)
		}
	}
	if len(byNamespace) > maxPodLists {
		return []remote.Request{podRequest(podsPath, sharedKeys(all))}
	}
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		selectors := byNamespace[namespace]
		if len(all) > maxPodLists && len(selectors) > 1 {
			selectors = []labels.Requirements{sharedKeys(selectors)}
		}
		for _, selector := range selectors {
			requests = append(requests, podRequest("/api/v1/namespaces/"+namespace+"/pods", selector))
		}
	}
	return requests
}

func podRequest(path string, requirements labels.Requirements) remote.Request {
	if len(requirements) == 0 {
		return remote.Request{Path: path}
	}
	return remote.Request{Path: path, Query: url.Values{"labelSelector": {labels.NewSelector().Add(requirements...).String()}}}
}

// sharedKeys requires only the presence of each label that every selector requires.
func sharedKeys(selectors []labels.Requirements) (shared labels.Requirements) {
	for _, candidate := range selectors[0] {
		canLack := func(selector labels.Requirements) bool {
			return !slices.ContainsFunc(selector, func(r labels.Requirement) bool { return r.Key() == candidate.Key() && !r.Matches(labels.Set{}) })
		}
		if exists, err := labels.NewRequirement(candidate.Key(), selection.Exists, nil); err == nil && !slices.ContainsFunc(selectors, canLack) {
			shared = append(shared, *exists)
		}
	}
	return shared
}

// readUnless reports true, and no failure, once two reads agree on one of these refusals: a single one may
// come from an API server that is starting.
func readUnless(read func() *remote.Failure, refusals ...remote.Reason) (refused bool, failure *remote.Failure) {
	for range 2 {
		if failure = read(); failure == nil || !slices.Contains(refusals, failure.Reason) {
			return false, failure
		}
	}
	return true, nil
}
