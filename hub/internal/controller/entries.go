package controller

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// namesakeLasts is how long the pin of a deleted object is kept for a new one of the same name and cluster id.
const namesakeLasts = 10 * time.Minute

// entry is what the agent keeps under one cluster's name. Only the record needs a lock, since the
// queue gives a cluster to one worker at a time.
type entry struct {
	// uid and kind are those of the cluster's own object. With no such object, the entry has no record.
	uid    types.UID
	kind   schema.GroupVersionKind
	record *observe.Record
	// leftAt is when the last such object went.
	leftAt time.Time

	resync resync
	input  inputs.Memory
	link   *link
	memory decide.Memory
	owing

	own, mirror publish.Destination
	// wrongInCache is nil unless the cache differed from the hub when the two were last compared.
	wrongInCache *wrongCopies
	// startUp is true of a cluster that was found at start-up, until its labels are first in step.
	startUp bool
	// judged is true once its gates rest on this process's own reading.
	judged    bool
	contested bool
}

// close ends the link and the writes, and returns the last report.
func (e *entry) close(cause string) (last report.Report) {
	e.link.close(cause)
	e.own.Reset()
	e.mirror.Reset()
	if e.record != nil {
		e.record.Lock()
		defer e.record.Unlock()
		last = e.record.Last
	}
	return last
}

// entryOf returns the entry of a cluster, and makes one for an object that is new.
func (a *Agent) entryOf(f found) *entry {
	c, old := f.cluster, cmp.Or(a.entries.get(f.cluster.Name), &entry{})
	if old.uid == c.UID {
		return old
	}
	last := old.close("another object has taken its name")
	e := &entry{uid: c.UID, kind: c.Kind, startUp: old.startUp, resync: newResync(&c.Object), wrongInCache: old.wrongInCache}
	stored := decide.Stored(&c.Object)
	// A cluster brings its report along when it gains or loses its ClusterDeployment. A new object of the
	// same kind may be another cluster, and one that has yet to be installed is.
	switch {
	case stored != nil, c.Undialled.State == report.Installing:
	case old.kind != c.Kind && last.State != "":
		stored = &last
	case f.mirror != nil && decide.Stored(f.mirror) != nil:
		stored = decide.Stored(f.mirror)
	default:
		e.memory.Namesake = cmp.Or(namesake(last), old.memory.Namesake)
	}
	e.record = observe.NewRecord(*cmp.Or(stored, &report.Report{}), c.Labels, a.options.Grace, time.Now())
	a.entries.put(c.Name, e)
	return e
}

// namesake keeps of a report what a new object for the same cluster must not lose. It returns nil if there is nothing.
func namesake(last report.Report) *report.Report {
	if last.ClusterID == "" || last.Zones == nil {
		return nil
	}
	return &report.Report{ClusterID: last.ClusterID, Zones: last.Zones, CarriedPinRequest: last.CarriedPinRequest}
}

// release disconnects a cluster, and leaves it an entry with no record.
func (a *Agent) release(name types.NamespacedName) *entry {
	old := a.entries.get(name)
	if old != nil && old.record == nil {
		return old
	}
	e := &entry{}
	if old != nil {
		e.leftAt, e.wrongInCache = time.Now(), old.wrongInCache
		e.memory.Namesake = cmp.Or(namesake(old.close("it is deleted, or no longer this agent's")), old.memory.Namesake)
	}
	a.entries.put(name, e)
	return e
}

// entries has the entry of each cluster.
type entries struct {
	mu     sync.Mutex
	byName map[types.NamespacedName]*entry
}

// get returns nil if there is no entry.
func (all *entries) get(name types.NamespacedName) *entry {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byName[name]
}

func (all *entries) put(name types.NamespacedName, e *entry) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byName[name] = e
}

func (all *entries) remove(name types.NamespacedName) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byName, name)
}

// owing names the clusters that have something left to publish.
func (all *entries) owing() []types.NamespacedName {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(all.byName)), func(name types.NamespacedName) bool { return !all.byName[name].owes() })
}
