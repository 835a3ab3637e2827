package census

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/report"
)

// Unread is a gauge of the longest that any one cluster has been in a state of trouble. It goes by the
// reports, so it outlasts a restart, and short outages of different clusters do not add up.
type Unread struct {
	prometheus.Collector

	mu    sync.Mutex
	since map[types.NamespacedName]time.Time
}

// NewUnread returns an Unread that knows no cluster.
func NewUnread() *Unread {
	u := &Unread{since: map[types.NamespacedName]time.Time{}}
	u.Collector = prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "spokewatch_longest_unread_seconds", Help: "The longest that any one cluster has been unreachable, unauthorized, misconfigured or partial.",
	}, func() (longest float64) {
		u.mu.Lock()
		defer u.mu.Unlock()
		for _, since := range u.since {
			longest = max(longest, time.Since(since).Seconds())
		}
		return longest
	})
	return u
}

// Set takes in a cluster's report, or nil to forget the cluster.
func (u *Unread) Set(name types.NamespacedName, r *report.Report) {
	u.mu.Lock()
	defer u.mu.Unlock()
	delete(u.since, name)
	if r != nil && !r.Since.IsZero() && slices.Contains([]report.State{report.Unreachable, report.Unauthorized, report.Misconfigured, report.Partial}, r.State) {
		u.since[name] = r.Since
	}
}
