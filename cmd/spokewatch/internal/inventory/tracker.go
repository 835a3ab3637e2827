package inventory

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Transition is one change of a selected cluster. Old is nil for a cluster that has just entered the
// selection. One that has left it, or has been deleted, has a last New.
type Transition struct {
	Old *Cluster
	New Cluster
}

// Tracker turns the news of both kinds into changes of the selected clusters.
type Tracker struct {
	selection Selection
	selector  labels.Selector
	feeds     []Feed
	// unlisted are the feeds yet to be heard from. Until then a ManagedCluster cannot be judged.
	unlisted sets.Set[Feed]
	objects  map[Kind]map[Ref]Object
	selected map[Ref]Object
	touched  sets.Set[Ref]
	agents   Agents
}

// Track starts from what Find has found for the selection.
func Track(selection Selection, found Found) (*Tracker, error) {
	selector, err := labels.Parse(selection.Selector)
	t := &Tracker{
		selection: selection, selector: selector, feeds: found.feeds, unlisted: sets.New(found.feeds...),
		objects:  map[Kind]map[Ref]Object{ClusterDeployment: {}, ManagedCluster: {}},
		selected: map[Ref]Object{}, touched: sets.New[Ref](),
	}
	for _, object := range found.Objects {
		t.selected[object.Ref] = object
		t.touched.Insert(object.Ref)
	}
	return t, err
}

// Feeds are those whose news Learn needs.
func (t *Tracker) Feeds() []Feed { return t.feeds }

// Learn takes in one item of news.
func (t *Tracker) Learn(news News) []Transition {
	known := t.objects[news.Feed.Kind]
	switch {
	case news.Changed != nil:
		known[news.Changed.Ref] = *news.Changed
		t.touched.Insert(news.Changed.Ref)
	case news.Deleted != nil:
		delete(known, news.Deleted.Ref)
		t.touched.Insert(news.Deleted.Ref)
	case news.Listed:
		t.unlisted.Delete(news.Feed)
		for ref, object := range known {
			if news.Feed.Holds(object) {
				delete(known, ref)
				t.touched.Insert(ref)
			}
		}
		for _, object := range news.All {
			known[object.Ref] = object
			t.touched.Insert(object.Ref)
		}
	}
	return t.settle()
}

// Judge takes in a fresh reading of the Leases, and returns the warning that goes with it, or "".
func (t *Tracker) Judge(agents Agents) ([]Transition, string) {
	t.agents = agents
	t.touched.Insert(slices.Collect(maps.Keys(t.selected))...)
	return t.settle(), agents.Absence(slices.SortedFunc(maps.Values(t.selected), byName))
}

func (t *Tracker) settle() (transitions []Transition) {
	if t.unlisted.Len() > 0 {
		return nil
	}
	for _, ref := range slices.SortedFunc(maps.Keys(t.touched), Ref.compare) {
		old, wasSelected := t.selected[ref]
		now, exists := t.objects[ClusterDeployment][ref]
		if !exists {
			now = t.objects[ManagedCluster][ref]
			exists = now.followed()
		}
		now.Stale = t.agents.Uncovered(now)
		isSelected := exists && t.selection.includes(ref) && !t.selection.passesOver(now) && t.selector.Matches(labels.Set(now.AllLabels))
		if delete(t.selected, ref); isSelected {
			t.selected[ref] = now
		}
		switch {
		case isSelected && !wasSelected:
			transitions = append(transitions, Transition{New: now.Cluster()})
		case wasSelected && !exists:
			last := old.Cluster()
			last.State = Deleted
			transitions = append(transitions, Transition{new(old.Cluster()), last})
		case wasSelected && (old.UID != now.UID || old.ResourceVersion != now.ResourceVersion || old.Stale != now.Stale):
			transitions = append(transitions, Transition{new(old.Cluster()), now.Cluster()})
		}
	}
	t.touched = sets.New[Ref]()
	return transitions
}
