// Package observe reads one OpenShift cluster and follows its changes. It runs on the hub, or wherever
// `spokewatch inspect` does, and never on the spoke itself. It knows nothing of Hive.
//
// A session has one connection, over which it reads each source: an object or a list, such as the
// ClusterVersion or the Nodes. Sources that change often are listed and then watched. The others are
// read again on a timer. One of those is the probe, and is read every 40 seconds: an open watch is
// never authenticated again, and stays open while etcd is dead, so only a new read proves anything.
//
// The session keeps facts rather than objects, and publishes them as snapshots. A source that fails
// is retried while the others stay watched. The session ends only when the whole cluster fails or the
// connection does, and reconnecting is left to its caller.
package observe

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// EndpointOptions adjust what a kubeconfig says, and what it may say.
type EndpointOptions = remote.Options

// Endpoint is a checked address with its credentials.
type Endpoint struct{ remote *remote.Endpoint }

// NewEndpoint checks a kubeconfig from a source that is not trusted. It refuses one that would
// run a program, read a file or send credentials in the clear. Its errors quote no value.
func NewEndpoint(kubeconfig []byte, options EndpointOptions) (*Endpoint, error) {
	endpoint, err := remote.ParseKubeconfig(kubeconfig, options)
	if err != nil {
		return nil, err
	}
	return &Endpoint{endpoint}, nil
}

// NewTokenEndpoint checks an address, a bearer token and a PEM bundle of the authorities to trust,
// under the same rules as NewEndpoint. With no bundle, the system's authorities are trusted.
func NewTokenEndpoint(server string, token, authorities []byte, options EndpointOptions) (*Endpoint, error) {
	endpoint, err := remote.ParseToken(server, token, authorities, options)
	if err != nil {
		return nil, err
	}
	return &Endpoint{endpoint}, nil
}

// Validity returns when the credentials say that they were issued and that they expire. Either is
// zero if they do not say.
func (e *Endpoint) Validity() (from, until time.Time) { return e.remote.Validity() }

// Equal reports whether both came from the same credentials and options.
func (e *Endpoint) Equal(other *Endpoint) bool { return e.remote.Equal(other.remote) }

// ProofInterval is the longest time between two calls of FollowOptions.Proven while all is well.
const ProofInterval = probeInterval + remote.Timeout

// FollowOptions are all required but Proven. The functions are called from Follow's own goroutine.
type FollowOptions struct {
	// Refresh is the longest time between reads of the sources that are not watched.
	Refresh time.Duration
	// Backoff is how long to leave a source alone after so many failures in a row.
	Backoff func(failures int) time.Duration
	// Publish is given each new snapshot. It must not block.
	Publish func(Snapshot)
	// Proven is given a time at which the cluster is known to have been readable, while every required
	// source is being followed. The first call comes before the first current snapshot. It must not block.
	Proven func(at time.Time)
}

// Follow connects and publishes snapshots until the cluster as a whole fails or ctx ends.
// It returns what went wrong, once the connection is closed.
func Follow(ctx context.Context, endpoint *Endpoint, options FollowOptions) Condition {
	conn, failure := dial(ctx, endpoint)
	if failure != nil {
		return clusterCondition(failure)
	}
	defer conn.Close()
	s := newSession(conn, options, true)
	return s.end(s.run(ctx))
}

// dial uses a goroutine of its own, so that the deep stack of a TLS handshake is freed at once.
func dial(ctx context.Context, endpoint *Endpoint) (conn *remote.Conn, failure *remote.Failure) {
	done := make(chan struct{})
	go func() {
		conn, failure = endpoint.remote.Dial(ctx)
		close(done)
	}()
	<-done
	return conn, failure
}

// Inspect reads a cluster once, with a trusted configuration, and returns the report that the hub
// agent would publish for it if it had no pin yet. A cluster that cannot be read is a report too.
func Inspect(ctx context.Context, config *rest.Config) (report.Report, error) {
	conn, err := remote.Trusted(config)
	if err != nil {
		return report.Report{}, err
	}
	var last Snapshot
	options := FollowOptions{
		Refresh: time.Hour,
		Backoff: func(int) time.Duration { return time.Hour },
		Publish: func(snapshot Snapshot) { last = snapshot },
	}
	if failure := newSession(conn, options, false).run(ctx); failure != nil {
		last = Snapshot{Condition: clusterCondition(failure)}
	}
	state := report.Report{State: last.State, Reason: last.Reason, Message: last.Message}
	merged, _ := last.Merge(state, Settings{Resync: true, Now: time.Now()})
	return merged, ctx.Err()
}
