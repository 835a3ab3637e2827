package source

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"net/url"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/spokewatch/spokewatch/pkg/zone"
	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

// Nodes tell which zones the cluster is in. Only their metadata is read.
var Nodes = &Source{
	Name:     "Nodes",
	Required: true,
	Watch:    readNodes,
}

const (
	// Kubernetes supports 5,000 nodes.
	maxNodes = 10_000
	// Each zone is a label on the hub. Remote workers can each have a zone of their own.
	maxZones = 1_000

	nodesPath = "/api/v1/nodes"
	// A page of node metadata is about 400 KB.
	nodesPerPage = 100
	// The limit allows for a server that sends every node whole, in one page.
	maxNodePageBytes = 16 << 20
	nodeListTimeout  = 2 * time.Minute
)

// nodeMetadata is the part of a PartialObjectMetadata that is worth decoding. The rest, mostly
// managed fields and annotations, arrives with every node heartbeat.
type nodeMetadata struct {
	Metadata struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
}

// nodeSet is keyed by a hash of the node's name, so that a name's length costs nothing.
type nodeSet map[uint64]zone.Node

var nodeNameSeed = maphash.MakeSeed()

func (n *nodeMetadata) key() uint64 { return maphash.String(nodeNameSeed, n.Metadata.Name) }

func readNodes(ctx context.Context, conn *remote.Conn) (Reading, *Feed) {
	ctx, cancel := context.WithTimeout(ctx, nodeListTimeout)
	defer cancel()
	nodes := nodeSet{}
	request := remote.Request{
		Path:     nodesPath,
		Query:    url.Values{"limit": {strconv.Itoa(nodesPerPage)}},
		Accept:   "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1",
		MaxBytes: maxNodePageBytes,
	}
	for range maxNodes/nodesPerPage + 1 {
		page, failure := getList[nodeMetadata](ctx, conn, request)
		if failure != nil {
			return Reading{Failure: failure}, nil
		}
		for i := range page.Items {
			if page.Items[i].Metadata.Name == "" {
				return failed(remote.Garbled, ""), nil
			}
			nodes[page.Items[i].key()] = zone.NodeOf(page.Items[i].Metadata.Labels)
		}
		if len(nodes) > maxNodes {
			break
		}
		if page.Metadata.Continue == "" {
			return nodes.reading(), &Feed{
				Request:         remote.Request{Path: nodesPath, Accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"},
				ResourceVersion: page.Metadata.ResourceVersion,
				Next:            nodes.next,
			}
		}
		request.Query.Set("continue", page.Metadata.Continue)
	}
	return Reading{Failure: tooManyNodes}, nil
}

var tooManyNodes = &remote.Failure{Reason: remote.TooLarge, Detail: fmt.Sprintf("over %d nodes", maxNodes)}

// next passes over heartbeats, which change no node's zone or role.
func (nodes nodeSet) next(stream *remote.Stream) (Reading, *remote.Failure) {
	for {
		event, failure := remote.Next[nodeMetadata](stream)
		if failure != nil {
			return Reading{}, failure
		}
		if event.Object.Metadata.Name == "" {
			return Reading{}, &remote.Failure{Reason: remote.Garbled}
		}
		key, node := event.Object.key(), zone.NodeOf(event.Object.Metadata.Labels)
		switch old, known := nodes[key]; {
		case event.Type == watch.Deleted:
			delete(nodes, key)
		case known && old == node:
			continue
		case !known && len(nodes) == maxNodes:
			return Reading{}, tooManyNodes
		default:
			nodes[key] = node
		}
		return nodes.reading(), nil
	}
}

// reading keeps every etcd node and one worker of each zone, which is all that a decision needs.
// It sorts them, so that the same nodes always give the same facts.
func (nodes nodeSet) reading() Reading {
	var kept []zone.Node
	zones, hasWorker := map[string]bool{}, map[string]bool{}
	for _, node := range nodes {
		if node.Etcd || !hasWorker[node.Zone] {
			kept = append(kept, node)
		}
		zones[node.Zone], hasWorker[node.Zone] = true, hasWorker[node.Zone] || !node.Etcd
	}
	if delete(zones, ""); len(zones) > maxZones {
		return failed(remote.TooLarge, fmt.Sprintf("over %d zones", maxZones))
	}
	slices.SortFunc(kept, func(a, b zone.Node) int {
		return cmp.Or(cmp.Compare(a.Zone, b.Zone), cmp.Compare(strconv.FormatBool(a.Etcd), strconv.FormatBool(b.Etcd)))
	})
	return Reading{Apply: func(f *Facts) { f.Nodes = kept }}
}
