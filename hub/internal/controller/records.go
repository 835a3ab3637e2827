package controller

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/decide"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/hub/internal/inputs"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/hub/internal/publish"
)

// record is what the agent remembers of one cluster between reconciles. It needs no lock, since
// the queue gives a cluster to one worker at a time.
type record struct {
	uid types.UID
	// lane is Bulk for a cluster that was found at start-up, until its labels are first in step.
	lane pace.Lane

	resync resync
	input  inputs.Memory
	link   *fleet.Link
	memory decide.Memory
	news   news

	writes, mirrorWrites publish.Destination
}

func (r *record) close(cause string) {
	if r != nil {
		r.link.Close(cause)
		r.writes.Reset()
		r.mirrorWrites.Reset()
	}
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

func (r *records) of(c *cluster.Cluster) *record {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.byKey[c.Key]
	if old != nil && old.uid == c.UID {
		return old
	}
	// A new object under an old name is another cluster, and inherits nothing.
	old.close("another object has taken its name")
	fresh := &record{uid: c.UID, lane: pace.Normal, resync: newResync(&c.Object)}
	if r.startUp[c.UID] {
		fresh.lane = pace.Bulk
		delete(r.startUp, c.UID)
	}
	if r.byKey == nil {
		r.byKey = map[types.NamespacedName]*record{}
	}
	r.byKey[c.Key] = fresh
	return fresh
}

func (r *records) remove(key types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byKey[key].close("it is deleted, or no longer this agent's")
	delete(r.byKey, key)
}
