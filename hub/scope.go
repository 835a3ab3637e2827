package hub

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const maxShards = 1024

// scope is the set of clusters that one agent, or one group of replicas, owns.
type scope struct {
	namespace     string
	selector      labels.Selector
	shard, shards int
}

func parseScope(options Options) (scope, error) {
	s := scope{namespace: options.Namespace, shards: 1}
	if s.namespace != "" && len(validation.IsDNS1123Label(s.namespace)) > 0 {
		return scope{}, fmt.Errorf("--namespace %q is not the name of a namespace", s.namespace)
	}
	var err error
	if s.selector, err = labels.Parse(options.Selector); err != nil {
		return scope{}, fmt.Errorf("--selector: %w", err)
	}
	requirements, _ := s.selector.Requirements()
	for _, requirement := range requirements {
		if wellknown.IsAgentLabel(requirement.Key()) {
			return scope{}, fmt.Errorf("--selector cannot use %s: the agent owns that label, and would lose clusters by writing it", requirement.Key())
		}
	}
	if options.Shard != "" {
		index, count, _ := strings.Cut(options.Shard, "/")
		var indexErr, countErr error
		s.shard, indexErr = strconv.Atoi(index)
		s.shards, countErr = strconv.Atoi(count)
		if indexErr != nil || countErr != nil || s.shard < 0 || s.shard >= s.shards || s.shards > maxShards {
			return scope{}, fmt.Errorf("--shard must be I/N with 0 <= I < N <= %d, such as 0/2, not %q", maxShards, options.Shard)
		}
	}
	return s, nil
}

func (s scope) owns(cluster types.NamespacedName) bool {
	return (s.namespace == "" || cluster.Namespace == s.namespace) && (s.shards == 1 || shardOf(cluster, s.shards) == s.shard)
}

// shardOf gives a cluster to the shard that scores highest for it (rendezvous hashing), so a new
// shard takes its fair share from the others and nothing else moves. Releases must agree on this
// function, or a rolling update would leave clusters with two owners or none.
func shardOf(cluster types.NamespacedName, shards int) int {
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

// leaseName differs for each scope, so that only agents with the same clusters wait for each other.
func (s scope) leaseName() string {
	name := "spokewatch-hub"
	if s.namespace != "" || !s.selector.Empty() {
		sum := sha256.Sum256([]byte(s.namespace + "/" + s.selector.String()))
		name += fmt.Sprintf("-%x", sum[:5])
	}
	if s.shards > 1 {
		name += "-shard-" + s.shardLabel()
	}
	return name
}

func (s scope) shardLabel() string { return fmt.Sprintf("%d-of-%d", s.shard, s.shards) }

func (s scope) leaseLabels() map[string]string {
	return map[string]string{
		"app.kubernetes.io/name":      "spokewatch",
		"app.kubernetes.io/component": "hub",
		wellknown.LeaseLabelShard:     s.shardLabel(),
		wellknown.LeaseLabelNamespace: s.namespace,
	}
}
