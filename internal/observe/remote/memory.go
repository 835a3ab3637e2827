package remote

import (
	"context"
	"sync"
	"time"
)

const (
	// MaxObjectBytes bounds an object, a watch event and, by default, a list. etcd stores no object
	// over 1.5 MiB.
	MaxObjectBytes = 4 << 20

	// maxValues bounds the JSON values in an object, and the items in a list. Each "{}" in an array
	// becomes a whole struct, so size alone does not bound what decoding takes. Real objects average
	// about 40 bytes a value, which makes 40,000 in the largest that etcd stores.
	maxValues = 50_000

	// An object within both of these is ordinary, and shares no limit with other spokes' objects.
	// A large real ClusterVersion has 170 KB and 4,000 values.
	ordinaryBytes  = 256 << 10
	ordinaryValues = 8_000
)

// Answers are most of what a busy agent allocates, and each collection scans the whole fleet.
// No buffer in this pool is larger than ordinaryBytes.
var ordinaryBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, 16<<10)) }}

// heavyDecodes admits two objects that are not ordinary to the decoder at a time. Each has arrived
// in full by then, so a slot never waits for a spoke.
var heavyDecodes = make(chan struct{}, 2)

// largeBuffers bounds the memory of all the objects over ordinaryBytes that are being received.
var largeBuffers = &budget{limit: 128 << 20}

// budget shares memory between requests. None ever waits for it, since a spoke that stalls would
// then delay the others. When it runs out, the request that has held most for longest is cancelled.
// A spoke that stalls on many requests is judged by them all, so that its small ones go before
// another spoke's one large one.
type budget struct {
	limit int

	mu     sync.Mutex
	used   int
	claims map[*claim]struct{}
}

// holder is one connection's record with a budget, whose lock guards it.
type holder struct{ bytes, cancelled int }

// claim is one request's share of a budget.
type claim struct {
	holder *holder
	cancel context.CancelFunc
	bytes  int
	since  time.Time
}

// set changes the size of a claim.
func (b *budget) set(c *claim, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if c.bytes == 0 {
		c.since = now
	}
	if b.claims == nil {
		b.claims = map[*claim]struct{}{}
	}
	b.used += bytes - c.bytes
	c.holder.bytes += bytes - c.bytes
	b.claims[c], c.bytes = struct{}{}, bytes
	for b.used > b.limit {
		var worst *claim
		for other := range b.claims {
			if worst == nil || other.cost(now) > worst.cost(now) {
				worst = other
			}
		}
		worst.cancel()
		worst.holder.cancelled++
		b.drop(worst)
	}
}

func (c *claim) cost(now time.Time) float64 {
	return float64(c.holder.bytes) * (now.Sub(c.since) + 100*time.Millisecond).Seconds() * float64(1+4*c.holder.cancelled)
}

func (b *budget) release(c *claim) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.drop(c)
}

func (b *budget) drop(c *claim) {
	delete(b.claims, c)
	b.used -= c.bytes
	c.holder.bytes -= c.bytes
	c.bytes = 0
}
