package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
)

const (
	// One API server answers for nearly the whole fleet, and a first read costs it far more than it does the agent.
	realDialQPS = "--dial-qps=5"
	realChanges = 60
	timedName   = "cluster-00000"
)

// onRealServers measures a fleet in which one cluster has an API server of its own, and changes.
// The others share a second one, each over its own connection.
func (t *trial) onRealServers(ctx context.Context) (err error) {
	var servers [2]*controlplane.ControlPlane
	objects := func() *fixture.Spoke { return fixture.ThreeZone().RealSized(usualUpdates).InUse(budgets, apis) }
	for i := range servers {
		if servers[i], err = controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.OpenShiftCRDs}}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, servers[i].Stop()) }()
		if err := objects().Apply(ctx, servers[i].Client); err != nil {
			return err
		}
	}
	var registering errgroup.Group
	registering.SetLimit(8)
	for i := range t.result.clusters {
		registering.Go(func() error {
			return register(ctx, t.hub, fmt.Sprintf("cluster-%05d", i), servers[min(i, 1)].AdminKubeconfig())
		})
	}
	if err := registering.Wait(); err != nil {
		return err
	}

	t.agentFlags = append([]string{realDialQPS}, t.agentFlags...)
	if err := t.coldStart(ctx); err != nil {
		return err
	}
	// An API server does not stop while it is being watched.
	defer t.agent.Kill()
	resting, endRest := context.WithCancel(ctx)
	defer endRest()
	go beatRealNodes(resting, servers[1].Client, objects().Nodes)
	if err := t.atRest(ctx); err != nil {
		return err
	}
	return t.timeRealChanges(ctx, servers[0].Client)
}

// beatRealNodes sends each node's heartbeat once a period, until ctx ends.
func beatRealNodes(ctx context.Context, spoke client.Client, nodes []corev1.Node) {
	for i := 0; sleep(ctx, heartbeatPeriod/time.Duration(len(nodes))) == nil; i++ {
		node := &corev1.Node{}
		err := spoke.Get(ctx, client.ObjectKeyFromObject(&nodes[i%len(nodes)]), node)
		if err == nil {
			node.Status.Conditions[0].LastHeartbeatTime = metav1.Now()
			err = spoke.Status().Update(ctx, node)
		}
		if err != nil && ctx.Err() == nil {
			progress("A heartbeat failed: " + err.Error())
		}
	}
}

// timeRealChanges starts each clock before the spoke's API server is even asked to make the change.
func (t *trial) timeRealChanges(ctx context.Context, spoke client.Client) error {
	progress("One cluster is blocked and unblocked")
	version := &configv1.ClusterVersion{}
	if err := spoke.Get(ctx, client.ObjectKey{Name: "version"}, version); err != nil {
		return err
	}
	for i := range realChanges {
		wanted, blocked := fixture.ThreeZone(), i%2 == 0
		if blocked {
			wanted.Blocked("AdminAckRequired", "An administrator has to acknowledge a gate.")
		}
		version.Status.Conditions = wanted.Version.Status.Conditions
		t.observer.expect(timedName, blocked)
		if err := spoke.Status().Update(ctx, version); err != nil {
			return err
		}
		timed, _, err := t.awaitChanges(ctx)
		if t.result.changes = append(t.result.changes, timed...); err != nil {
			return err
		}
	}
	return nil
}
