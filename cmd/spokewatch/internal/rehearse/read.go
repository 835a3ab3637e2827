package rehearse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/internal/eviction"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
)

// Dial opens a connection to the cluster.
type Dial func(context.Context) (*remote.Conn, error)

// Progress is told how far the work has come.
type Progress func(format string, args ...any)

// An API server may end a connection after any answer, or ask for a pause.
const readAttempts = 3

// Read sends only GET requests.
func Read(ctx context.Context, dial Dial, progress Progress) (*Cluster, error) {
	for attempt := 1; ; attempt++ {
		conn, err := dial(ctx)
		if err != nil {
			return nil, err
		}
		r := reader{newCluster(), conn, progress}
		what, failure := r.read(ctx)
		dropped := conn.Broken()
		conn.Close()
		switch {
		case failure == nil:
			r.linkAntiAffinity()
			return r.Cluster, nil
		case failure.Reason == remote.Forbidden:
			return nil, fmt.Errorf("these credentials have no permission to list %s across the cluster", what)
		case attempt == readAttempts || !failure.Transient() || !dropped && failure.RetryAfter == 0:
			return nil, Explain(ctx, "reading the cluster's "+what, failure)
		}
		select {
		case <-time.After(failure.RetryAfter):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Explain words a failure, with what to do about it.
func Explain(ctx context.Context, doing string, failure *remote.Failure) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("%s: %w. %s", doing, failure, failure.Remedy())
}

type reader struct {
	*Cluster
	conn     *remote.Conn
	progress Progress
}

// read names what it was reading when it failed.
func (r reader) read(ctx context.Context) (what string, failure *remote.Failure) {
	if failure = list(ctx, r, "nodes", r.addNode); failure != nil {
		return "nodes", failure
	}
	if failure = list(ctx, r, "pods", r.addPod); failure != nil {
		return "pods", failure
	}
	r.now = time.Now().Add(r.conn.Clock().Ahead)
	if r.budgets, failure = source.ListBudgets(ctx, r.conn); failure != nil {
		return "poddisruptionbudgets", failure
	}
	if failure = source.ReadOperators(ctx, r.conn, &r.operators, r.needs()...); failure != nil {
		return "virtual machines and webhooks", failure
	}
	if !slices.ContainsFunc(r.pods, func(p *pod) bool { return len(p.claims) > 0 }) {
		return "", nil
	}
	failure = list(ctx, r, "persistentvolumeclaims", func(claim *claimObject) {
		r.claims[types.NamespacedName{Namespace: claim.Metadata.Namespace, Name: claim.Metadata.Name}] = claim.Spec.VolumeName
	})
	if failure == nil {
		failure = list(ctx, r, "persistentvolumes", r.addVolume)
	}
	// The agent's own account may not read volumes, and is all that some clusters have on the hub.
	if r.VolumesUnread = failure != nil && failure.Reason == remote.Forbidden; r.VolumesUnread {
		return "", nil
	}
	return "volumes", failure
}

func (r reader) needs() (needs []eviction.Need) {
	if slices.ContainsFunc(r.pods, func(p *pod) bool { return p.RunsMachine() }) {
		needs = append(needs, eviction.Machines)
	}
	for _, need := range source.NeedsOf(r.budgets.All) {
		if !slices.Contains(needs, need) {
			needs = append(needs, need)
		}
	}
	return needs
}

func list[T any](ctx context.Context, r reader, resource string, add func(*T)) *remote.Failure {
	count := 0
	return source.ListAll(ctx, r.conn, remote.Request{Path: "/api/v1/" + resource}, func(object *T) *remote.Failure {
		add(object)
		count++
		r.progress("read %d %s", count, resource)
		return nil
	})
}
