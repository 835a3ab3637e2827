package readiness

import "time"

// A node that joins or reboots is not Ready for a few minutes.
const nodePatience = 5 * time.Minute

// Nodes are the facts about the nodes that are not Ready. With every node Ready they are the zero value.
type Nodes struct {
	Etcd, Others []Subject
}

// NotReadyNode describes one node that is not Ready. since is the transition time of its Ready
// condition, or its creation time if it has no such condition yet.
func NotReadyNode(name string, etcd bool, since time.Time) Nodes {
	if etcd {
		return Nodes{Etcd: []Subject{newSubject(name, "", "runs etcd", since)}}
	}
	return Nodes{Others: []Subject{newSubject(name, "", "", since)}}
}

// Merge returns the facts about both sets of nodes. The order of merging does not matter.
func (n Nodes) Merge(other Nodes) Nodes {
	return Nodes{Etcd: merge(n.Etcd, other.Etcd, keptSubjects), Others: merge(n.Others, other.Others, keptSubjects)}
}
