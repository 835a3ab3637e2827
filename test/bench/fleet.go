package main

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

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

func newShape(build func() *fixture.Spoke, updates int) shape {
	return shape{nodes: len(build().Nodes), content: map[bool]*simulator.Content{
		false: simulator.Encode(build().RealSized(updates).InUse(budgets, apis)),
		true:  simulator.Encode(build().Blocked("DegradedPool", "One or more machine config pools are degraded.", "machine-config").RealSized(updates).InUse(budgets, apis)),
	}}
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
func startFleet(ctx context.Context, hub *testbed.Hub, size int) (fleet, error) {
	usual, longHistory := newShape(fixture.ThreeZone, usualUpdates), newShape(fixture.ThreeZone, 120)
	usual.usual = true
	manyNodes := newShape(func() *fixture.Spoke {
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
		group.Go(func() error { return register(ctx, hub, c.name, c.spoke.Kubeconfig()) })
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
