package source

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// Nodes tell which zones the cluster is in, and which of its nodes are Ready.
//
// They are read as a Table, whose rows have each node's metadata and one word for its readiness. A
// whole node is over twice the size, and every heartbeat sends it again. A row does not say
// since when a node has not been Ready, so such a node is also read whole, once.
var Nodes = &Source{
	Name:     "Nodes",
	Required: true,
	Rights:   mayFollow("", "nodes"),
	Watch:    readNodes,
}

const (
	// Kubernetes supports 5,000 nodes.
	maxNodes = 10_000
	// Each zone is a label on the hub. Remote workers can each have a zone of their own.
	maxZones = 1_000

	nodesPath = "/api/v1/nodes"
	// A page of rows is about 600 KB.
	nodesPerPage = 100
	// The limit allows for a server that sends every node whole, in one page.
	maxNodePageBytes = 16 << 20
	nodeListTimeout  = 2 * time.Minute

	// A report names only the few workers that have not been Ready for longest. This many are enough
	// to date, and no more than this many are asked for one by one.
	fewNodes = 6
)

var (
	tooManyNodes = &remote.Failure{Reason: remote.TooLarge, Detail: fmt.Sprintf("over %d nodes", maxNodes)}
	notANode     = &remote.Failure{Reason: remote.Garbled}
)

// nodeSet is keyed by a hash of the node's name, so that the names of healthy workers cost nothing.
type nodeSet map[uint64]node

var nodeNameSeed = maphash.MakeSeed()

func nodeKey(name string) uint64 { return maphash.String(nodeNameSeed, name) }

func readNodes(ctx context.Context, conn *remote.Conn) (Reading, *Feed) {
	nodes := nodeSet{}
	version, failure := listNodes(ctx, conn, remote.TableType, url.Values{}, func(name string, n node) *remote.Failure {
		_, failure := nodes.put(name, n)
		return failure
	})
	if failure == nil {
		failure = nodes.date(ctx, conn)
	}
	if failure != nil {
		return Reading{Failure: failure}, nil
	}
	return nodes.reading(), &Feed{
		Request:         remote.Request{Path: nodesPath, Accept: remote.TableType},
		ResourceVersion: version,
		Next:            func(stream *remote.Stream) (Reading, *remote.Failure) { return nodes.next(ctx, conn, stream) },
	}
}

// listNodes reads every page, and returns the list's resource version.
func listNodes(ctx context.Context, conn *remote.Conn, accept string, query url.Values, each func(string, node) *remote.Failure) (string, *remote.Failure) {
	ctx, cancel := context.WithTimeout(ctx, nodeListTimeout)
	defer cancel()
	query.Set("limit", strconv.Itoa(nodesPerPage))
	request := remote.Request{Path: nodesPath, Query: query, Accept: accept, MaxBytes: maxNodePageBytes}
	for range maxNodes/nodesPerPage + 1 {
		page, failure := remote.List(ctx, conn, request, func(item *nodeItem) *remote.Failure {
			if name, n := item.read(); name != "" {
				return each(name, n)
			}
			return notANode
		})
		if failure != nil || page.Continue == "" {
			return page.ResourceVersion, failure
		}
		query.Set("continue", page.Continue)
	}
	return "", tooManyNodes
}

// next passes over heartbeats, which change nothing that is kept.
func (nodes nodeSet) next(ctx context.Context, conn *remote.Conn, stream *remote.Stream) (Reading, *remote.Failure) {
	event, failure := remote.Next[nodeEvent](stream)
	if failure != nil {
		return Reading{}, failure
	}
	name, n := event.Object.item().read()
	changed := true
	switch {
	case name == "":
		failure = notANode
	case event.Type == watch.Deleted:
		delete(nodes, nodeKey(name))
	default:
		changed, failure = nodes.put(name, n)
	}
	if failure == nil && changed {
		failure = nodes.date(ctx, conn)
	}
	if failure != nil || !changed {
		return Reading{}, failure
	}
	return nodes.reading(), nil
}

// put keeps what a row does not tell about a node that is still not Ready.
func (nodes nodeSet) put(name string, n node) (changed bool, failure *remote.Failure) {
	old, known := nodes[nodeKey(name)]
	switch {
	case !known && len(nodes) == maxNodes:
		return false, tooManyNodes
	case n.Ready:
	case n.since.IsZero():
		n.since, n.Joining = old.since, !n.Etcd && (!known || old.Joining)
	default:
		n.Joining = n.Joining && (!known || old.Joining)
	}
	nodes[nodeKey(name)] = n
	return !known || old != n, nil
}

// undated names the nodes that are not Ready since an unknown time, and whose time matters. While
// a few workers have been down for longer, the others' does not, so the loss of a large zone costs
// a few requests and not one for each node.
func (nodes nodeSet) undated() (names []string) {
	var workers []string
	datedWorkers := 0
	for _, n := range nodes {
		switch {
		case n.Ready:
		case n.since.IsZero() && n.Etcd:
			names = append(names, n.name)
		case n.since.IsZero():
			workers = append(workers, n.name)
		case !n.Etcd:
			datedWorkers++
		}
	}
	if datedWorkers < fewNodes {
		names = append(names, workers...)
	}
	return names
}

// date reads whole nodes to learn since when they have not been Ready. It lists rather than gets,
// since the agent may have no right to get a node.
func (nodes nodeSet) date(ctx context.Context, conn *remote.Conn) *remote.Failure {
	names := nodes.undated()
	queries := []url.Values{{}}
	if len(names) <= fewNodes {
		queries = nil
		for _, name := range names {
			// Version 0 is answered from the API server's cache, so it does not wait for an etcd that has just lost a member.
			queries = append(queries, url.Values{"fieldSelector": {fields.OneTermEqualSelector("metadata.name", name).String()}, "resourceVersion": {"0"}})
		}
	}
	for _, query := range queries {
		_, failure := listNodes(ctx, conn, "", query, func(name string, whole node) *remote.Failure {
			if n, known := nodes[nodeKey(name)]; known && !n.Ready && !whole.Ready {
				n.since, n.Joining = whole.since, n.Joining && whole.Joining
				nodes[nodeKey(name)] = n
			}
			return nil
		})
		if failure != nil {
			return failure
		}
	}
	// A node that is still undated has recovered or gone since its row was sent, as the watch will tell.
	for _, name := range names {
		n := nodes[nodeKey(name)]
		n.since = cmp.Or(n.since, time.Now())
		nodes[nodeKey(name)] = n
	}
	return nil
}
