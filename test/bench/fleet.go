package main

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const (
	budgets = 50
	apis    = 200
	// usualUpdates is how many updates a 20 KB ClusterVersion has.
	usualUpdates = 13
	// The kubelet reports an unchanged node's status this often, and an API server stores its counts of requests.
	heartbeatPeriod = 5 * time.Minute
	// In each period so many of a cluster's operators, and of its budgets, change in a way that does not matter.
	idleUpdates = 5
)

// shape is a kind of cluster, encoded once in each of the two states that it switches between.
type shape struct {
	nodes   int
	usual   bool
	content map[bool]*simulator.Content
}

func (t *trial) newShape(build func() *fixture.Spoke, updates int) shape {
	return shape{nodes: len(build().Nodes), content: map[bool]*simulator.Content{
		false: t.encode(build(), updates),
		true:  t.encode(build().Blocked("DegradedPool", "One or more machine config pools are degraded.", "machine-config"), updates),
	}}
}

// encode gives a cluster every source at its real size. Two budgets may select the same pods, so the agent lists those.
func (t *trial) encode(objects *fixture.Spoke, updates int) *simulator.Content {
	objects.RealSized(updates).InUse(budgets, apis)
	for _, label := range []string{"app", "tier"} {
		objects.WithBudget("shop", label, 3, 1, time.Time{})
		selected := map[string]string{label: label}
		objects.Budgets[len(objects.Budgets)-1].Spec.Selector.MatchLabels = selected
		for i := range 3 {
			objects.WithPod("shop", fmt.Sprint(label, i), label, objects.Nodes[i].Name, fixture.RealSizedPod, func(pod *corev1.Pod) { pod.Labels = selected })
		}
	}
	return simulator.Encode(t.monitoring.AddTo(objects))
}

// withToken adds what a monitoring Route asks for. A simulated API server goes by the certificate.
func withToken(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) {
	user.Token = strings.Repeat("t", 1000)
}

type cluster struct {
	name    string
	spoke   *simulator.Spoke
	shape   shape
	blocked bool
}

type fleet []*cluster

// startFleet makes six-node clusters with every source at its real size, a tenth of them blocked. One in a
// hundred has a 170 KB ClusterVersion, and one in five hundred has 500 nodes.
func (t *trial) startFleet(ctx context.Context, size int) (fleet, error) {
	usual, longHistory := t.newShape(fixture.ThreeZone, usualUpdates), t.newShape(fixture.ThreeZone, 120)
	usual.usual = true
	manyNodes := t.newShape(func() *fixture.Spoke {
		objects := fixture.ThreeZone()
		for len(objects.Nodes) < 500 {
			objects.WithWorkers(fixture.ZoneA, fixture.ZoneB)
		}
		return objects
	}, usualUpdates)

	options, err := fitDescriptors(size)
	if err != nil {
		return nil, err
	}
	var clusters fleet
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range size {
		c := &cluster{name: fmt.Sprintf("cluster-%05d", i), shape: usual, blocked: i%10 == 5}
		if i%500 == 1 {
			c.shape = manyNodes
		} else if i%100 == 2 {
			c.shape = longHistory
		}
		if c.spoke, err = simulator.Start(c.shape.content[c.blocked], options...); err != nil {
			_ = group.Wait() // The first error is the one to report.
			return clusters, err
		}
		clusters = append(clusters, c)
		group.Go(func() error { return register(ctx, t.hub, c.name, c.spoke.Kubeconfig(withToken)) })
	}
	return clusters, group.Wait()
}

func register(ctx context.Context, hub *testbed.Hub, name string, kubeconfig []byte) error {
	cd := fixture.ClusterDeployment(name, name)
	if err := hub.Register(ctx, cd, kubeconfig); err != nil {
		return err
	}
	cd.Status = fixture.HiveStatus()
	return hub.Client.Status().Update(ctx, cd)
}

// fitDescriptors chooses how the simulator spends file descriptors, or says that there are too few.
func fitDescriptors(size int) ([]simulator.Option, error) {
	const spare = 500
	var limit syscall.Rlimit
	switch err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); {
	case err != nil:
		return nil, fmt.Errorf("reading the limit on open files: %w", err)
	case limit.Cur >= uint64(2*size+spare):
		return nil, nil
	case limit.Cur >= uint64(size+spare):
		return []simulator.Option{simulator.OneDescriptor}, nil
	}
	return nil, fmt.Errorf("this fleet needs %d open files, and the limit is %d; raise it with ulimit -n", size+spare, limit.Cur)
}

func (f fleet) stop() {
	for _, c := range f {
		c.spoke.Stop()
	}
}

// beat sends each node's heartbeat once a period, evenly spread, until ctx ends.
func (f fleet) beat(ctx context.Context) {
	var nodes time.Duration
	for _, c := range f {
		nodes += time.Duration(c.shape.nodes)
	}
	next := time.Now()
	for {
		for _, c := range f {
			for node := range c.shape.nodes {
				next = next.Add(heartbeatPeriod / nodes)
				if sleep(ctx, time.Until(next)) != nil {
					return
				}
				c.spoke.Heartbeat(node)
			}
		}
	}
}

// churn rewrites each cluster's other objects as they are rewritten at rest, evenly spread, until ctx ends.
func (f fleet) churn(ctx context.Context) {
	next := time.Now()
	for round := 0; ; round++ {
		for _, c := range f {
			next = next.Add(heartbeatPeriod / time.Duration(idleUpdates*len(f)))
			if sleep(ctx, time.Until(next)) != nil {
				return
			}
			c.spoke.Touch(simulator.ClusterOperators, round)
			c.spoke.Touch(simulator.Budgets, round)
			if round%idleUpdates == 0 {
				c.spoke.Touch(simulator.Pools, round/idleUpdates)
			}
			for i := range apis / idleUpdates {
				c.spoke.Touch(simulator.APIs, round*apis/idleUpdates+i)
			}
		}
	}
}

// traffic is what spokes have served.
type traffic struct{ connections, requests, bytes int }

func (f fleet) totals() (all traffic) {
	for _, c := range f {
		stats := c.spoke.Stats()
		all.connections += stats.Open
		all.requests += stats.Requests[simulator.All]
		all.bytes += stats.Bytes
	}
	return all
}

// served is what a cluster of the usual shape has served so far on average, through its Route too.
func (t *trial) served() (requests, bytes float64) {
	usual := t.fleet.usual()
	mean := func(api, route int) float64 {
		return float64(api)/float64(len(usual)) + float64(route)/float64(len(t.fleet))
	}
	totals := usual.totals()
	return mean(totals.requests, t.monitoring.Requests()), mean(totals.bytes, t.monitoring.Bytes())
}

// where returns the clusters that match, given each with its place in the fleet.
func (f fleet) where(matches func(int, *cluster) bool) (some fleet) {
	for i, c := range f {
		if matches(i, c) {
			some = append(some, c)
		}
	}
	return some
}

// usual returns the clusters of the usual shape.
func (f fleet) usual() fleet { return f.where(func(_ int, c *cluster) bool { return c.shape.usual }) }
