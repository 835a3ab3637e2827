package inventory

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const concurrentLists = 8

// Found is what a selection matches.
type Found struct {
	// Objects are the ClusterDeployments and the followed ManagedClusters, sorted by namespace and name.
	Objects []Object
	// NotCovered names the OpenShift ManagedClusters that have no ClusterDeployment and that no agent follows.
	NotCovered []string
	// Unfollowed are the objects of those names.
	Unfollowed []Object
	// SteppedAside are the ClusterDeployments of hosted clusters that are listed as their ManagedClusters.
	SteppedAside []Object
	// LeftOut says why some clusters may be missing, if that is worth a warning.
	LeftOut error

	// feeds are those that could be listed.
	feeds []Feed
}

// NotCoveredNote is one sentence on NotCovered, or "".
func (f Found) NotCoveredNote() string {
	if len(f.NotCovered) == 0 {
		return ""
	}
	return fmt.Sprintf("not covered: %s with no ClusterDeployment (%s); an agent needs --managed-clusters to follow those",
		terminal.Count(len(f.NotCovered), "ManagedCluster"), terminal.Abridge(f.NotCovered, 3))
}

// batch is the outcome of listing one kind.
type batch struct {
	objects []Object
	feeds   []Feed
	// absent is true if the hub has no such CRD.
	absent bool
	// refused is the first feed's error that the user may not list.
	refused error
}

// Find returns the selected clusters of both kinds. A hub may lack either CRD, and a user the right
// to list either kind. That is an error only if it leaves nothing to go by.
func (h *Hub) Find(ctx context.Context, selection Selection) (Found, error) {
	selector, err := labels.Parse(selection.Selector)
	if err != nil {
		return Found{}, err
	}
	managed, err := h.gather(ctx, selection.Feeds(ManagedCluster), selection.Selector)
	if err != nil {
		return Found{}, err
	}
	// A ManagedCluster belongs to its ClusterDeployment even if the selector leaves that one out.
	serverSelector := selection.Selector
	if len(managed.objects) > 0 {
		serverSelector = ""
	}
	deployments, err := h.gather(ctx, selection.Feeds(ClusterDeployment), serverSelector)
	if err != nil {
		return Found{}, err
	}
	found := merge(deployments, managed, selection, selector)
	switch {
	case deployments.absent && (managed.absent || len(managed.feeds) == 0 && managed.refused == nil && !h.serves(ctx, ManagedCluster)):
		return Found{}, h.errNoHub()
	case deployments.absent && managed.refused != nil && len(found.Objects) == 0:
		return Found{}, managed.refused
	case deployments.refused != nil && len(found.Objects) == 0:
		return Found{}, deployments.refused
	case deployments.refused != nil:
		found.LeftOut = fmt.Errorf("ClusterDeployments are left out: %w", deployments.refused)
	case managed.refused != nil && selection.Namespace == "":
		// Most owners of one namespace have no such right, and no ManagedCluster to miss.
		found.LeftOut = fmt.Errorf("any cluster that has only a ManagedCluster is left out: %w", managed.refused)
	}
	return found, nil
}

func merge(deployments, managed batch, selection Selection, selector labels.Selector) Found {
	found := Found{feeds: slices.Concat(deployments.feeds, managed.feeds)}
	wanted := func(o Object) bool { return selection.includes(o.Ref) && selector.Matches(labels.Set(o.AllLabels)) }
	deployed := map[Ref]bool{}
	mirrored := map[Ref]bool{}
	for _, object := range managed.objects {
		mirrored[object.Ref] = gate.NeedAgent(object.Labels)
	}
	for _, object := range deployments.objects {
		object.Mirrored = mirrored[object.Ref]
		switch deployed[object.Ref] = true; {
		case !wanted(object):
		case selection.passesOver(object):
			found.SteppedAside = append(found.SteppedAside, object)
		default:
			found.Objects = append(found.Objects, object)
		}
	}
	for _, object := range managed.objects {
		switch {
		case deployed[object.Ref] || !wanted(object):
		case object.followed():
			found.Objects = append(found.Objects, object)
		case deployments.refused == nil && !object.Deleting && pairing.MayBeOpenShift(object.AllLabels):
			found.NotCovered, found.Unfollowed = append(found.NotCovered, object.Name), append(found.Unfollowed, object)
		}
	}
	slices.SortFunc(found.Objects, byName)
	slices.Sort(found.NotCovered)
	return found
}

// passesOver keeps a hosted cluster from being listed twice. Whoever asks for its ClusterDeployment's
// namespace gets that object, whose report says where to look.
func (s Selection) passesOver(o Object) bool {
	return s.Namespace == "" && !slices.Contains(s.Names, o.Ref) && pairing.SteppedAside(o.Labels, o.Annotations)
}

// followed tells a ManagedCluster that an agent follows from one that only has a ClusterDeployment's
// labels copied to it, or once had.
func (o Object) followed() bool {
	_, reported := o.Annotations[wellknown.AnnotationReport]
	return reported
}

func byName(a, b Object) int { return a.compare(b.Ref) }

// List returns only the selected ClusterDeployments, sorted by namespace and name. A hub that has
// Open Cluster Management and no Hive has none.
func (h *Hub) List(ctx context.Context, selection Selection) ([]Object, error) {
	deployments, err := h.gather(ctx, selection.Feeds(ClusterDeployment), selection.Selector)
	if err = cmp.Or(err, deployments.refused); err != nil {
		return nil, err
	}
	if deployments.absent && !h.serves(ctx, ManagedCluster) {
		return nil, h.errNoHub()
	}
	found := merge(deployments, batch{}, selection, labels.Everything())
	return slices.SortedFunc(slices.Values(append(found.Objects, found.SteppedAside...)), byName), nil
}

// ManagedClusters returns the one named, or all for "", with no namespace. A hub without that CRD has none.
func (h *Hub) ManagedClusters(ctx context.Context, name string) ([]Object, error) {
	managed, err := h.gather(ctx, []Feed{{ManagedCluster, Ref{Name: name}}}, "")
	for i := range managed.objects {
		managed.objects[i].Namespace = ""
	}
	return managed.objects, cmp.Or(err, managed.refused)
}

// gather lists feeds of one kind.
func (h *Hub) gather(ctx context.Context, feeds []Feed, selector string) (batch, error) {
	lists, errs := make([][]Object, len(feeds)), make([]error, len(feeds))
	var group errgroup.Group
	group.SetLimit(concurrentLists)
	for i, feed := range feeds {
		group.Go(func() error {
			lists[i], _, errs[i] = h.list(ctx, feed, selector)
			return nil
		})
	}
	_ = group.Wait() // Each feed's error is kept apart.
	var b batch
	for i, feed := range feeds {
		switch err := errs[i]; {
		case err == nil:
			b.objects, b.feeds = append(b.objects, lists[i]...), append(b.feeds, feed)
		case apierrors.IsNotFound(err):
			return batch{absent: true}, nil
		case apierrors.IsForbidden(err):
			b.refused = cmp.Or(b.refused, h.explain(err, "list", feed.Kind, feed.Namespace))
		default:
			return batch{}, h.explain(err, "list", feed.Kind, feed.Namespace)
		}
	}
	if b.refused != nil && !h.serves(ctx, feeds[0].Kind) {
		return batch{absent: true}, nil
	}
	return b, nil
}

// serves is false if the hub has no such CRD. RBAC refuses a list before the server looks for the
// CRD, but anyone may ask whether it is there.
func (h *Hub) serves(ctx context.Context, kind Kind) bool {
	probe := h.coordination.RESTClient().Get().AbsPath("/apis", kind.resource.GroupVersion().String())
	return !apierrors.IsNotFound(probe.Do(ctx).Error())
}
