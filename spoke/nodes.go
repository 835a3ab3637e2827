package spoke

import (
	"context"
	"fmt"
	"hash/maphash"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/spokewatch/spokewatch/pkg/zone"
	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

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

func readNodes(ctx context.Context, conn *remote.Conn) (reading, *feed) {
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
			return reading{failure: failure}, nil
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
			return nodes.reading(), &feed{
				request:         remote.Request{Path: nodesPath, Accept: "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"},
				resourceVersion: page.Metadata.ResourceVersion,
				next:            nodes.next,
			}
		}
		request.Query.Set("continue", page.Metadata.Continue)
	}
	return reading{failure: tooManyNodes}, nil
}

var tooManyNodes = &remote.Failure{Reason: remote.TooLarge, Detail: fmt.Sprintf("over %d nodes", maxNodes)}

// next passes over heartbeats, which change no node's zone or role.
func (nodes nodeSet) next(stream *remote.Stream) (reading, *remote.Failure) {
	for {
		event, failure := remote.Next[nodeMetadata](stream)
		if failure != nil {
			return reading{}, failure
		}
		if event.Object.Metadata.Name == "" {
			return reading{}, &remote.Failure{Reason: remote.Garbled}
		}
		key, node := event.Object.key(), zone.NodeOf(event.Object.Metadata.Labels)
		switch old, known := nodes[key]; {
		case event.Type == watch.Deleted:
			delete(nodes, key)
		case known && old == node:
			continue
		case !known && len(nodes) == maxNodes:
			return reading{}, tooManyNodes
		default:
			nodes[key] = node
		}
		return nodes.reading(), nil
	}
}

// reading keeps every etcd node and one worker of each zone, which is all that a decision needs.
func (nodes nodeSet) reading() reading {
	var kept []zone.Node
	seen := map[string]bool{}
	for _, node := range nodes {
		if node.Etcd || !seen[node.Zone] {
			kept = append(kept, node)
		}
		seen[node.Zone] = true
	}
	if delete(seen, ""); len(seen) > maxZones {
		return failed(remote.TooLarge, fmt.Sprintf("over %d zones", maxZones))
	}
	return reading{apply: func(f *facts) { f.nodes = kept }}
}
