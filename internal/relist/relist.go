// Package relist keeps informers true to an API server whose etcd is restored from a backup.
//
// An ordinary informer resumes a broken watch from the last resource version that it saw. After a
// restore, that version lies in the future or belongs to another history. The server accepts the
// watch all the same, and the informer goes on with objects that no longer exist, and logs nothing.
//
// A restore restarts the API server, which cuts every watch short. So here a watch is resumed only
// if it ran to its own timeout, and any other end leads to a fresh, consistent list. The timeout
// is short, so that a watch which a gateway holds open in silence is found out soon too.
package relist

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// An informer pauses before each new list, for up to a minute if the lists keep coming less than
// two minutes apart. Forced lists are limited so that they never drive the pause that high.
const (
	forcedGap    = 15 * time.Second
	forcedBurst  = 3
	forcedRefill = 150 * time.Second
)

// Group makes informers that list afresh whenever their watch is in doubt, or at its owner's word.
type Group struct {
	mu sync.Mutex
	// forced is closed and replaced by Relist.
	forced     chan struct{}
	lastForced time.Time
	budget     *rate.Limiter
}

// NewGroup returns a group with no informers.
func NewGroup() *Group {
	return &Group{forced: make(chan struct{}), budget: rate.NewLimiter(rate.Every(forcedRefill), forcedBurst)}
}

// NewInformer takes the place of cache.NewSharedIndexInformer, and fits the field NewInformer of
// controller-runtime's cache.Options.
func (g *Group) NewInformer(source cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers) cache.SharedIndexInformer {
	wrapped := &listWatch{
		source: cache.ToListerWatcherWithContext(source),
		kind:   fmt.Sprintf("%T", example),
		group:  g,
	}
	funcs := &cache.ListWatch{ListWithContextFunc: wrapped.list, WatchFuncWithContext: wrapped.watch}
	return cache.NewSharedIndexInformer(cache.ToListWatcherWithWatchListSemantics(funcs, source), example, resync, indexers)
}

// Relist makes the group's informers list afresh, unless they are listing already. It does not
// block. It does nothing and returns false if it is called too often, so a caller that still has
// reason to doubt its cache should call again.
func (g *Group) Relist() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.lastForced) < forcedGap || !g.budget.Allow() {
		return false
	}
	g.lastForced = time.Now()
	close(g.forced)
	g.forced = make(chan struct{})
	return true
}

func (g *Group) nextForced() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.forced
}
