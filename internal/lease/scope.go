// Package lease is the one definition of a hub agent's scope, and of the Lease in which the agent
// announces it. The agent writes that Lease through a Lock. The watchdog, the command line and other
// agents read it with Parse, to learn which clusters somebody is looking after.
package lease

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const maxShards = 1024

// Scope is the set of clusters that one agent, or one group of replicas, owns.
// Get one from ParseScope or Parse; the zero value is not valid.
type Scope struct {
	// Namespace is empty for all.
	Namespace string
	Selector  labels.Selector
	// Shard counts from 0. An agent without shards is shard 0 of 1.
	Shard, Shards int
	// ManagedClusters adds the ManagedClusters that have no ClusterDeployment.
	ManagedClusters bool
	// NoMirror means that the ManagedClusters of the scope's ClusterDeployments are known to be left out.
	NoMirror bool
}

// ParseScope reads the values of the flags --namespace, --selector and --shard. Each may be empty.
func ParseScope(namespace, selector, shard string) (Scope, error) {
	s := Scope{Namespace: namespace, Shards: 1}
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return Scope{}, fmt.Errorf("--namespace %q is not the name of a namespace", namespace)
	}
	var err error
	if s.Selector, err = labels.Parse(selector); err != nil {
		return Scope{}, fmt.Errorf("--selector: %w", err)
	}
	requirements, _ := s.Selector.Requirements()
	for _, requirement := range requirements {
		if wellknown.IsAgentLabel(requirement.Key()) {
			return Scope{}, fmt.Errorf("--selector cannot use %s: the agent owns that label, and would lose clusters by writing it", requirement.Key())
		}
	}
	if shard != "" {
		var ok bool
		if s.Shard, s.Shards, ok = parseShard(shard, "/"); !ok {
			return Scope{}, fmt.Errorf("--shard must be I/N with 0 <= I < N <= %d, such as 0/2, not %q", maxShards, shard)
		}
	}
	return s, nil
}

// parseShard reads "I", the separator, and "N". If it cannot, it returns shard 0 of 1.
func parseShard(text, separator string) (shard, shards int, ok bool) {
	index, count, _ := strings.Cut(text, separator)
	shard, indexErr := strconv.Atoi(index)
	shards, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || shard < 0 || shard >= shards || shards > maxShards {
		return 0, 1, false
	}
	return shard, shards, true
}

// Owns reports whether the cluster is in the scope's namespace and shard. It leaves the selector
// out, for callers whose API server has applied it already.
func (s Scope) Owns(cluster types.NamespacedName) bool {
	return s.Watches(cluster.Namespace) && (s.Shards == 1 || ShardOf(cluster, s.Shards) == s.Shard)
}

// Watches reports whether the scope includes this namespace.
func (s Scope) Watches(namespace string) bool { return s.Namespace == "" || s.Namespace == namespace }

// Covers reports whether a cluster with these labels is in the scope.
func (s Scope) Covers(cluster types.NamespacedName, clusterLabels map[string]string) bool {
	return s.Selector.Matches(labels.Set(clusterLabels)) && s.Owns(cluster)
}

// CoversManagedCluster is Covers for a ManagedCluster that has no ClusterDeployment. It has the
// namespace and the shard that its ClusterDeployment would have.
func (s Scope) CoversManagedCluster(name string, clusterLabels map[string]string) bool {
	return s.ManagedClusters && pairing.MayBeOpenShift(clusterLabels) && s.Covers(pairing.ClusterDeploymentOf(name), clusterLabels)
}

// CoversObject is Covers for a ClusterDeployment, and CoversManagedCluster for a key with no namespace.
func (s Scope) CoversObject(key types.NamespacedName, objectLabels map[string]string) bool {
	if key.Namespace == "" {
		return s.CoversManagedCluster(key.Name, objectLabels)
	}
	return s.Covers(key, objectLabels)
}

// Overlaps reports whether two scopes are bound to share clusters in a large fleet. It says no for
// two different selectors, since only the clusters' labels could tell.
func (s Scope) Overlaps(other Scope) bool {
	if s.Shards > other.Shards {
		s, other = other, s
	}
	// With more shards, a cluster stays in its shard or moves to one of the new ones.
	return (s.Shard == other.Shard || other.Shard >= s.Shards) &&
		(s.Watches(other.Namespace) || other.Watches(s.Namespace)) &&
		(s.Selector.Empty() || other.Selector.Empty() || s.Selector.String() == other.Selector.String())
}

// ShardOf gives a cluster to the shard that scores highest for it (rendezvous hashing), so a new
// shard takes its fair share from the others and nothing else moves. Releases must agree on this
// function, or a rolling update would leave clusters with two owners or none.
func ShardOf(cluster types.NamespacedName, shards int) int {
	var best int
	var bestScore uint64
	for shard := range shards {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s/%s", shard, cluster.Namespace, cluster.Name))
		if score := binary.BigEndian.Uint64(sum[:]); score > bestScore {
			best, bestScore = shard, score
		}
	}
	return best
}

// ShardLabel is the shard as the Lease and the logs give it, such as "0-of-1".
func (s Scope) ShardLabel() string { return fmt.Sprintf("%d-of-%d", s.Shard, s.Shards) }
