// Package scheduling runs a cluster in which pods are really scheduled: kube-apiserver,
// kube-scheduler, kube-controller-manager and the placement webhook as config/spoke installs it.
// Only the kubelets are simulated, so no container runs.
package scheduling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// Cluster is a running cluster. It has no nodes until SetNodes.
type Cluster struct {
	*controlplane.ControlPlane
	Clientset kubernetes.Interface
	Webhook   *Webhook

	stops []func() error
}

// Start returns once the API server calls the given number of webhook replicas.
func Start(ctx context.Context, webhookReplicas int, crds ...controlplane.CRDs) (*Cluster, error) {
	return start(crds, (*Cluster).startScheduling, func(c *Cluster) error { return c.startWebhook(ctx, webhookReplicas) })
}

// StartWithoutScheduler runs only the API server and the webhook, so pods stay as they are created.
func StartWithoutScheduler(ctx context.Context, webhookReplicas int) (*Cluster, error) {
	return start(nil, func(c *Cluster) error { return c.startWebhook(ctx, webhookReplicas) })
}

// StartWithoutWebhook runs a plain cluster. Create its nodes directly, since SetNodes waits for the webhook.
func StartWithoutWebhook() (*Cluster, error) { return start(nil, (*Cluster).startScheduling) }

func start(crds []controlplane.CRDs, steps ...func(*Cluster) error) (*Cluster, error) {
	plane, err := controlplane.Start(controlplane.Options{
		CRDs: crds,
		// Nothing here would create service accounts, or lift the not-ready taint of a new node.
		Flags: map[string]string{"disable-admission-plugins": "ServiceAccount,TaintNodesByCondition"},
	})
	if err != nil {
		return nil, err
	}
	c := &Cluster{ControlPlane: plane, stops: []func() error{plane.Stop}}
	if c.Clientset, err = kubernetes.NewForConfig(c.Config); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	for _, step := range steps {
		if err := step(c); err != nil {
			return nil, errors.Join(err, c.Stop())
		}
	}
	return c, nil
}

func (c *Cluster) startScheduling() error {
	if err := c.startComponent("kube-scheduler"); err != nil {
		return err
	}
	if err := c.startComponent("kube-controller-manager",
		"--controllers=deployment,replicaset,statefulset,daemonset,persistentvolume-binder,disruption",
		// A claim that the binder sees before its volume waits this long, by default 15 s.
		"--pvclaimbinder-sync-period=1s",
	); err != nil {
		return err
	}
	return c.startKubelets()
}

func (c *Cluster) startComponent(name string, args ...string) error {
	path, err := program.Tool(name)
	if err != nil {
		return err
	}
	process, err := program.Start(path, append(args,
		"--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"))
	if err != nil {
		return err
	}
	c.stops = append(c.stops, func() error {
		select {
		case <-process.Exited():
			return fmt.Errorf("%s ended early:\n%s", name, process.Output())
		default:
			process.Kill() // It holds no state, and the scheduler exits with an error even on SIGTERM.
			return nil
		}
	})
	return nil
}

// Stop ends every process, in the reverse order of their starts.
func (c *Cluster) Stop() error {
	var errs []error
	for _, stop := range slices.Backward(c.stops) {
		errs = append(errs, stop())
	}
	c.stops = nil
	return errors.Join(errs...)
}

// patience is long because a rollout is many steps, each of which waits its turn on a busy machine.
const patience = 3 * time.Minute

// poll waits until check returns nil or the context ends.
func poll(ctx context.Context, check func() error) error {
	err := wait.Until(patience, func() error {
		if ctx.Err() != nil {
			return nil
		}
		return check()
	})
	return errors.Join(err, ctx.Err())
}
