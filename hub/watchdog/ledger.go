package watchdog

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/internal/lease"
)

// ledger is all that the watchdog remembers. It does no I/O, and is safe for concurrent use.
type ledger struct {
	mu     sync.Mutex
	agents agents
	// sweep numbers the sweeps, and sweptAt is when the last complete one began.
	sweep    int
	sweptAt  instant
	clusters map[types.NamespacedName]*coverage
	// open holds the objects that must be marked if their cluster's deadline passes.
	open map[ref]*candidate
}

// coverage says how long a cluster's ClusterDeployment and its ManagedCluster are vouched for.
type coverage struct {
	deployment, managed deadlines
	// seen is the last sweep that found either object, and hasDeployment the last that found the ClusterDeployment.
	seen, hasDeployment int
}

type deadlines struct {
	// byLease is the deadline from the Leases that cover the object now.
	byLease instant
	// ifDropped is the deadline that remains if none does any more, as when the cluster leaves a
	// selector or loses its ClusterDeployment.
	ifDropped instant
	// allowance is when the time runs out for agents that cover the object and do not answer for it, or 0.
	// It starts with the first of them, so successors that never finish share it, and ends only when one answers.
	allowance instant
}

func (c *coverage) of(object ref) *deadlines {
	if object.kind == managedCluster {
		return &c.managed
	}
	return &c.deployment
}

type candidate struct {
	seen     int
	gate     bool
	underWay bool
	failures int
	retryAt  instant
}

// rank puts the objects with an open gate first. Each failure costs a place, so that gates which the
// hub keeps refusing to close cannot starve the rest.
func (c *candidate) rank() int {
	if c.gate {
		return c.failures
	}
	return c.failures + 3
}

func newLedger(staleAfter time.Duration) *ledger {
	return &ledger{agents: agents{staleAfter: staleAfter}, clusters: map[types.NamespacedName]*coverage{}, open: map[ref]*candidate{}}
}

func (l *ledger) noteLeases(leases []lease.Lease, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.agents.missed()
		return
	}
	l.agents.observe(leases)
}

// beginSweep is followed by a call of note for every ClusterDeployment and then every ManagedCluster.
// The function that it returns completes the sweep, by forgetting the objects that were not noted.
func (l *ledger) beginSweep() (complete func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweep++
	began := l.agents.now
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.sweptAt = began
		maps.DeleteFunc(l.clusters, func(_ types.NamespacedName, c *coverage) bool { return c.seen != l.sweep })
		maps.DeleteFunc(l.open, func(_ ref, c *candidate) bool { return c.seen != l.sweep })
	}
}

func (l *ledger) note(object ref, meta *metav1.ObjectMeta) {
	l.mu.Lock()
	defer l.mu.Unlock()
	cluster := l.coverageOf(object.cluster())
	cluster.seen = l.sweep
	if object.kind == clusterDeployment {
		cluster.hasDeployment = l.sweep
	}
	if object.kind == clusterDeployment || cluster.hasDeployment != l.sweep {
		l.cover(cluster, object, meta.Labels)
	}
	if !needsMark(meta) {
		// Whoever opens its gates again has read the cluster.
		cluster.of(object).allowance = 0
		delete(l.open, object)
		return
	}
	if l.open[object] == nil {
		l.open[object] = &candidate{}
	}
	l.open[object].seen, l.open[object].gate = l.sweep, gate.AnyOpen(meta.Labels)
}

func (l *ledger) coverageOf(cluster types.NamespacedName) *coverage {
	if l.clusters[cluster] == nil {
		// The cluster has appeared since the last sweep, and may have been uncovered all that time.
		first := deadlines{ifDropped: l.sweptAt + l.agents.staleAfter}
		l.clusters[cluster] = &coverage{deployment: first, managed: first}
	}
	return l.clusters[cluster]
}

// cover sets the deadlines from the object by which agents choose the cluster: its
// ClusterDeployment, or its ManagedCluster if it has none.
func (l *ledger) cover(cluster *coverage, primary ref, labels map[string]string) {
	for _, object := range []ref{{clusterDeployment, primary.cluster()}, {managedCluster, types.NamespacedName{Name: primary.Name}}} {
		d := cluster.of(object)
		vouched, unvouched := l.agents.deadlines(object, primary, labels)
		if unvouched > vouched {
			d.allowance = cmp.Or(d.allowance, l.agents.now+l.agents.staleAfter)
		} else if vouched > l.agents.now {
			d.allowance = 0
		}
		d.byLease = max(vouched, min(unvouched, d.allowance))
		d.ifDropped = max(d.ifDropped, min(d.byLease, l.agents.now+l.agents.staleAfter))
	}
}

// confirm judges an object again, by its cluster's labels as just read and by the latest Leases.
func (l *ledger) confirm(object, primary ref, labels map[string]string) (overdue bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cluster := l.clusters[primary.cluster()]; cluster != nil {
		l.cover(cluster, primary, labels)
	}
	return l.agents.fresh() && l.isOverdue(object)
}

func (l *ledger) isOverdue(object ref) bool {
	cluster := l.clusters[object.cluster()]
	return cluster != nil && max(cluster.of(object).byLease, cluster.of(object).ifDropped) <= l.agents.now
}

// take returns the most urgent overdue objects. The caller must call settle for each.
func (l *ledger) take(limit int) []ref {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.agents.fresh() {
		return nil
	}
	type ranked struct {
		ref
		rank int
	}
	var due []ranked
	for object, c := range l.open {
		if !c.underWay && c.retryAt <= l.agents.now && l.isOverdue(object) {
			due = append(due, ranked{object, c.rank()})
		}
	}
	slices.SortFunc(due, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
	taken := make([]ref, min(limit, len(due)))
	for i := range taken {
		taken[i] = due[i].ref
		l.open[taken[i]].underWay = true
	}
	return taken
}

// outcome is how an attempt to mark an object ended.
type outcome int

const (
	// closed means that the object is marked, is gone, or has no need of a mark.
	closed outcome = iota
	// reprieved means that it turned out not to be overdue.
	reprieved
	failed
)

func (l *ledger) settle(object ref, result outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.open[object]
	if c == nil {
		return
	}
	c.underWay = false
	switch result {
	case closed:
		delete(l.open, object)
	case reprieved:
		c.failures = 0
	case failed:
		c.retryAt = l.agents.now + min(time.Second<<min(c.failures, 5), l.agents.staleAfter/2)
		c.failures++
	}
}

// overdue counts the objects that should be stale by now and are not.
func (l *ledger) overdue() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	count := 0
	for object := range l.open {
		if l.isOverdue(object) {
			count++
		}
	}
	return count
}
