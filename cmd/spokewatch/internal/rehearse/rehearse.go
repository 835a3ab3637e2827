// Package rehearse works out what would happen if each node of a cluster were drained, from what it reads.
package rehearse

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/internal/eviction"
)

// Finding is what would befall a pod.
type Finding string

// The findings, worst first.
const (
	Blocked  Finding = "blocked"  // Its eviction is refused now, or it will not terminate.
	Deadlock Finding = "deadlock" // Its eviction would be refused once others have gone and found no node.
	NoRoom   Finding = "no-room"  // Its replacement would wait until this node is back.
	Lost     Finding = "lost"     // Nothing would replace it.
)

var worstFirst = []Finding{Blocked, Deadlock, NoRoom, Lost}

// Hangs reports whether the drain would not finish.
func (f Finding) Hangs() bool { return f == Blocked || f == Deadlock }

// Item is one finding.
type Item struct {
	Node      string  `json:"node"`
	Finding   Finding `json:"finding"`
	Namespace string  `json:"namespace"`
	Pod       string  `json:"pod"`
	Why       string  `json:"why"`

	nodeLabels map[string]string
}

// Result is the outcome of a rehearsal.
type Result struct {
	Items []Item
	// Nodes counts those that were rehearsed, and Hanging those of them whose drain would not finish.
	Nodes, Hanging int
	// Unmodelled counts the pods on them that have a hard scheduling rule which was not followed.
	Unmodelled int
}

// Rehearse drains each of the named nodes, or all if there are none, starting each time from the cluster as it is.
func (c *Cluster) Rehearse(ctx context.Context, names []string, progress Progress) (Result, error) {
	for _, name := range names {
		if c.byName[name] == nil {
			return Result{}, fmt.Errorf("the cluster has no node %q", name)
		}
	}
	result := Result{Items: []Item{}}
	for _, n := range c.nodes {
		if len(names) > 0 && !slices.Contains(names, n.Name) {
			continue
		}
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		d := c.drain(n)
		if slices.ContainsFunc(d.items, func(i Item) bool { return i.Finding.Hangs() }) {
			result.Hanging++
		}
		for _, m := range d.moves {
			if m.unmodelled {
				result.Unmodelled++
			}
		}
		result.Items = append(result.Items, d.items...)
		result.Nodes++
		progress("rehearsed %d of %d nodes", result.Nodes, cmp.Or(len(names), len(c.nodes)))
	}
	slices.SortStableFunc(result.Items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), slices.Index(worstFirst, a.Finding)-slices.Index(worstFirst, b.Finding),
			cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Pod, b.Pod))
	})
	return result, nil
}

// drain is the rehearsal of one node.
type drain struct {
	*Cluster
	node  *node
	items []Item
	moves []*move
}

// move is a pod that would leave the node.
type move struct {
	*pod
	// budget is the one that it needs a disruption from, or nil.
	budget *eviction.Budget
	// targets are the nodes that could take its replacement now, and misfits counts the others.
	targets map[*node]bool
	misfits misfits
	// returns is true if the replacement tolerates the cordon, and can take the pod's own place.
	returns bool
}

func (d *drain) find(finding Finding, p *pod, why string) {
	d.items = append(d.items, Item{d.node.Name, finding, p.Namespace, p.Name, why, d.node.Labels})
}

func (c *Cluster) drain(n *node) *drain {
	d := &drain{Cluster: c, node: n}
	for _, p := range n.pods {
		if p.Drained() {
			d.evict(p)
		}
	}
	d.place()
	d.findDeadlocks()
	return d
}

// evict finds what keeps a pod on the node now, or else adds it to those that move.
func (d *drain) evict(p *pod) {
	if why := p.Lingers(d.now); why != "" {
		d.find(Blocked, p, why)
	}
	if p.Finished() || p.DeletionTimestamp != nil {
		return
	}
	refusal := d.budgets.Refusal(&p.Pod)
	if refusal.Refused() {
		if why := d.operators.Obstacle(refusal, &p.Pod); why != "" {
			d.find(Blocked, p, why)
			return
		}
	}
	m := &move{pod: p, targets: map[*node]bool{}, misfits: misfits{}}
	if covering := d.budgets.Covering(&p.Pod); len(covering) == 1 && p.Guarded() && !refusal.Refused() && (p.Ready() || !covering[0].LetsUnreadyGo()) {
		m.budget = covering[0]
	}
	if p.Controller() != nil {
		d.findTargets(m)
	} else if !p.remadeByPlatform() {
		d.find(Lost, p, "it has no controller, so nothing brings it back")
	}
	switch must, able := d.operators.MustMigrate(&p.Pod); {
	case must && !able:
		d.find(Blocked, p, "its virtual machine may only leave by a live migration, and cannot migrate")
	case must && len(m.targets) == 0:
		d.find(Blocked, p, "its virtual machine has no node to migrate to: "+m.misfits.String())
	default:
		d.moves = append(d.moves, m)
	}
}

// remadeByPlatform is true of the pods that OpenShift's operators bring back without being named as their
// controller: the guards of the control plane, and those that serve operator catalogs.
func (p *pod) remadeByPlatform() bool {
	return p.Labels["app"] == "guard" && strings.HasPrefix(p.Namespace, "openshift-") || p.Owners.Of("operators.coreos.com", "CatalogSource") != nil
}

func (d *drain) findTargets(m *move) {
	avoided := m.avoided()
	for _, n := range d.nodes {
		switch why := d.misfit(m.pod, n, avoided); {
		case n == d.node:
			m.returns = why == "" && m.tolerates(cordon)
		case why == "":
			m.targets[n] = true
		default:
			m.misfits[why]++
		}
	}
}

// place gives out the other nodes' room, to the pods with the fewest choices first, and finds those that get none.
func (d *drain) place() {
	free, placed := map[*node]amounts{}, map[*node][]*pod{}
	fewestFirst := slices.SortedStableFunc(slices.Values(d.moves), func(a, b *move) int { return len(a.targets) - len(b.targets) })
	for _, m := range fewestFirst {
		if m.Controller() == nil || m.returns {
			continue
		}
		why := maps.Clone(m.misfits)
		i := slices.IndexFunc(d.nodes, func(n *node) bool {
			if !m.targets[n] {
				return false
			}
			if free[n] == nil {
				free[n] = maps.Clone(n.free)
			}
			fits := m.shortage(free[n]) == "" && !slices.ContainsFunc(placed[n], m.clashes)
			if !fits {
				why["taken by other pods of this node"]++
			}
			return fits
		})
		if i < 0 {
			d.find(NoRoom, m.pod, "no other node fits: "+why.String())
			continue
		}
		target := d.nodes[i]
		placed[target] = append(placed[target], m.pod)
		for name, amount := range m.requests {
			free[target][name] -= amount
		}
	}
}
