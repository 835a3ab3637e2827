package source

import (
	"context"
	"hash/maphash"
	"net/url"
	"reflect"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// Nodes tell which zones the cluster is in, and which of its nodes are out of service.
//
// They are read whole. A row of a Table is under half the size, but shows no pressure or taint, and
// nothing tells a row that has such news from a heartbeat.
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
	// A page is about 1.6 MB.
	nodesPerPage = 100
	// The limit allows for a server that sends every node in one page.
	maxNodePageBytes = 16 << 20
	nodeListTimeout  = 2 * time.Minute
)

var tooManyNodes = tooMany(maxNodes, "nodes")

// nodeSet is keyed by a hash of the node's name, so that the names of healthy workers cost nothing.
type nodeSet map[uint64]node

var nodeNameSeed = maphash.MakeSeed()

func nodeKey(name string) uint64 { return maphash.String(nodeNameSeed, name) }

func readNodes(ctx context.Context, conn *remote.Conn) (Reading, *Feed) {
	nodes := nodeSet{}
	version, failure := nodes.list(ctx, conn)
	if failure != nil {
		return Reading{Failure: failure}, nil
	}
	return nodes.reading(conn.Clock()), &Feed{
		Request:         remote.Request{Path: nodesPath},
		ResourceVersion: version,
		Next:            func(stream *remote.Stream) (Reading, *remote.Failure) { return nodes.next(conn, stream) },
	}
}

// list reads every page, and returns the list's resource version.
func (nodes nodeSet) list(ctx context.Context, conn *remote.Conn) (string, *remote.Failure) {
	ctx, cancel := context.WithTimeout(ctx, nodeListTimeout)
	defer cancel()
	query := url.Values{"limit": {strconv.Itoa(nodesPerPage)}}
	request := remote.Request{Path: nodesPath, Query: query, MaxBytes: maxNodePageBytes}
	for range maxNodes/nodesPerPage + 1 {
		page, failure := remote.List(ctx, conn, request, func(object *nodeObject) *remote.Failure {
			_, failure := nodes.put(object.read())
			return failure
		})
		if failure != nil || page.Continue == "" {
			return page.ResourceVersion, failure
		}
		query.Set("continue", page.Continue)
	}
	return "", tooManyNodes
}

// next passes over heartbeats, which change nothing that is kept.
func (nodes nodeSet) next(conn *remote.Conn, stream *remote.Stream) (Reading, *remote.Failure) {
	event, failure := remote.Next[nodeObject](stream)
	if failure != nil {
		return Reading{}, failure
	}
	if name, n := event.Object.read(); name != "" && event.Type == watch.Deleted {
		delete(nodes, nodeKey(name))
	} else if changed, failure := nodes.put(name, n); !changed {
		return Reading{}, failure
	}
	return nodes.reading(conn.Clock()), nil
}

func (nodes nodeSet) put(name string, n node) (changed bool, failure *remote.Failure) {
	old, known := nodes[nodeKey(name)]
	switch {
	case name == "":
		return false, garbled
	case !known && len(nodes) == maxNodes:
		return false, tooManyNodes
	}
	n.Joining = n.Joining && (!known || old.Joining)
	nodes[nodeKey(name)] = n
	return !known || !reflect.DeepEqual(old, n), nil
}
