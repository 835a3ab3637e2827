package controller

import (
	"cmp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// record is what the agent remembers of one cluster between reconciles. It needs no lock, since
// the queue gives a cluster to one worker at a time.
type record struct {
	// uid and kind are those of the cluster's own object. Both are empty if there is no such object.
	uid  types.UID
	kind schema.GroupVersionKind
	// startUp is true of a cluster that was found at start-up, until its labels are first in step.
	// startUpLabels are those that its first whole reading called for.
	startUp       bool
	startUpLabels map[string]string
	// waking and rival are as they were at the last reconcile.
	waking bool
	rival  decide.Rival

	resync resync
	input  inputs.Memory
	link   *fleet.Link
	memory decide.Memory
	news   news

	writes, mirrorWrites publish.Destination
	// wrongInCache are copies that the cache still holds and the hub does not, or nil.
	wrongInCache *versions
}

func (r *record) close(cause string) {
	if r != nil {
		r.link.Close(cause)
		r.writes.Reset()
		r.mirrorWrites.Reset()
	}
}

// cacheIsBehind reports whether these copies are known to have been replaced some time ago.
func (r *record) cacheIsBehind(cached found) bool {
	return r.wrongInCache != nil && *r.wrongInCache == cached.versions() ||
		cached.cluster != nil && r.writes.CacheIsBehind(&cached.cluster.Object) ||
		cached.mirror != nil && r.mirrorWrites.CacheIsBehind(cached.mirror)
}

// news times the way from a change on a spoke to its patch.
type news struct {
	// at is when the oldest change that is not yet written arrived, or zero.
	at time.Time

	lastSession uint64
	lastAt      time.Time
}

func (n *news) note(snapshot fleet.Snapshot) {
	// A connection's first reading is no change on the spoke, and may wait behind a whole fleet's.
	if snapshot.Session != 0 && snapshot.Session == n.lastSession && snapshot.At.After(n.lastAt) && n.at.IsZero() {
		n.at = snapshot.At
	}
	n.lastSession, n.lastAt = snapshot.Session, snapshot.At
}

// records has the record of each cluster that the agent follows. The zero value is empty.
type records struct {
	mu    sync.Mutex
	byKey map[types.NamespacedName]*record
	// startUp holds the clusters of the initial list until their first reconcile.
	startUp map[types.UID]bool
}

func (r *records) foundAtStartUp(uid types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.startUp == nil {
		r.startUp = map[types.UID]bool{}
	}
	r.startUp[uid] = true
}

// get returns nil if there is no record.
func (r *records) get(name types.NamespacedName) *record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey[name]
}

// of returns the record of a cluster, and makes one for an object that is new.
func (r *records) of(f found) *record {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := f.cluster
	old := cmp.Or(r.byKey[c.Name], &record{})
	if old.uid == c.UID {
		return old
	}
	old.close("another object has taken its name")
	fresh := &record{
		uid: c.UID, kind: c.Kind, startUp: r.startUp[c.UID], resync: newResync(&c.Object),
		memory: decide.Inherit(inheritance(f, old)), wrongInCache: old.wrongInCache,
	}
	delete(r.startUp, c.UID)
	r.put(c.Name, fresh)
	return fresh
}

// inheritance is the report that a cluster brings along when it gains or loses its ClusterDeployment.
// A new object of the same kind is another cluster, as is one that has yet to be installed.
func inheritance(f found, old *record) string {
	c := f.cluster
	switch _, hasReport := c.Annotations[wellknown.AnnotationReport]; {
	case hasReport, c.Undialled.State == report.Installing:
	case old.kind != c.Kind && old.memory.Report() != "":
		return old.memory.Report()
	case f.mirror != nil:
		return f.mirror.Annotations[wellknown.AnnotationReport]
	}
	return ""
}

// bare returns a record for the writes to an object that is no cluster's own.
func (r *records) bare(name types.NamespacedName) *record {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byKey[name] == nil {
		r.put(name, &record{})
	}
	return r.byKey[name]
}

// release disconnects a cluster, and leaves it a bare record.
func (r *records) release(name types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.byKey[name]; old != nil && old.uid != "" {
		old.close("it is deleted, or no longer this agent's")
		r.put(name, &record{wrongInCache: old.wrongInCache})
	}
}

func (r *records) remove(name types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byKey[name].close("it is deleted, or no longer this agent's")
	delete(r.byKey, name)
}

func (r *records) put(name types.NamespacedName, fresh *record) {
	if r.byKey == nil {
		r.byKey = map[types.NamespacedName]*record{}
	}
	r.byKey[name] = fresh
}
