package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/ingress"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const namespace = "fleet"

type spoke struct {
	name string
	// env and team are the labels that the manual's campaign goes by.
	env, team string
	objects   *fixture.Spoke
	server    *controlplane.ControlPlane
	// alert is the name of one that fires, or empty.
	alert string
}

type fleet struct {
	hub    *testbed.Hub
	agent  *testbed.Agent
	spokes []*spoke
	router *ingress.Router
}

func (f *fleet) start(ctx context.Context) error {
	f.spokes = []*spoke{
		{name: "three-zone", env: "staging", team: "shop", objects: fixture.ThreeZone().Running("4.18.12").Offered("4.19.5", target)},
		{name: "single-zone", env: "staging", team: "data", objects: withTightBudget(fixture.SingleZone(fixture.ZoneA))},
		{name: "single-node", env: "edge", team: "stores", objects: onChannel("stable-4.19", fixture.SingleNode(fixture.ZoneB).Running(target).Offered("4.19.5"))},
		{name: "two-node", env: "edge", team: "stores", objects: withDegradedOperator(onChannel("stable-4.21", fixture.TwoNode().Running("4.20.1").Offered("4.21.2")))},
		{name: "needs-ack", env: "production", team: "shop", objects: behindAGate(fixture.ThreeZone().WithPools())},
		{name: "etcd-full", env: "production", team: "data", objects: fixture.ThreeZone(), alert: "etcdDatabaseQuotaLowSpace"},
	}
	step("Starting a hub and six spokes, each a real kube-apiserver on loopback")
	var starting sync.WaitGroup
	errs := make([]error, len(f.spokes)+1)
	starting.Go(func() { f.hub, errs[len(f.spokes)] = testbed.StartHub(ctx) })
	for i, s := range f.spokes {
		starting.Go(func() {
			if s.server, errs[i] = controlplane.Start(controlplane.Options{CRDs: []controlplane.CRDs{controlplane.OpenShiftCRDs, controlplane.RouteCRDs}}); errs[i] == nil {
				errs[i] = s.objects.Apply(ctx, s.server.Client)
			}
		})
	}
	starting.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	var err error
	if f.router, err = ingress.StartRouter(); err != nil {
		return err
	}
	for _, s := range f.spokes {
		kubeconfig, err := f.credentials(ctx, s)
		if err == nil {
			cd := fixture.ClusterDeployment(namespace, s.name)
			cd.Labels["env"], cd.Labels["team"] = s.env, s.team
			err = f.hub.Register(ctx, cd, kubeconfig)
		}
		if err != nil {
			return err
		}
	}

	step("Starting `spokewatch hub` with only the rights that config/hub gives it, and no pause between a cluster's writes")
	// The tour changes a cluster within seconds, which the default pace would take for flapping.
	flags := []string{"--leader-elect", "--leader-election-namespace", testbed.AgentNamespace, "--cluster-write-interval=0"}
	if f.agent, err = f.hub.StartAgent(flags, f.router.Env()...); err != nil {
		return err
	}
	for _, s := range f.spokes {
		err := wait.Until(wait.Patience, func() error {
			var cd hivev1.ClusterDeployment
			err := f.hub.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: s.name}, &cd)
			if ctx.Err() != nil {
				return nil
			}
			return errors.Join(err, testbed.LabelsOf(cd.Labels).Check(testbed.Labels{"state": "current"}))
		})
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", s.name, err, f.agent.Output())
		}
	}
	return ctx.Err()
}

func (f *fleet) stop() error {
	var agentErr error
	if f.agent != nil {
		agentErr = f.agent.Stop()
	}
	if f.router != nil {
		f.router.Stop()
	}
	var stopping sync.WaitGroup
	errs := make([]error, len(f.spokes)+1)
	if f.hub != nil {
		stopping.Go(func() { errs[len(f.spokes)] = f.hub.Stop() })
	}
	for i, s := range f.spokes {
		if s.server != nil {
			stopping.Go(func() { errs[i] = s.server.Stop() })
		}
	}
	stopping.Wait()
	return errors.Join(append(errs, agentErr)...)
}

// spokewatch shows a command and its output.
func (f *fleet) spokewatch(ctx context.Context, args ...string) error {
	binary, err := program.Spokewatch()
	if err != nil {
		return err
	}
	fmt.Printf("\n$ spokewatch %s\n", strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+f.hub.Kubeconfig), os.Stdout, os.Stderr
	return cmd.Run()
}

func (f *fleet) printAccess() error {
	kubectl, err := program.Tool("kubectl")
	if err != nil {
		return err
	}
	step("The fleet is up. In another terminal:")
	fmt.Printf(`
  export KUBECONFIG=%s
  export PATH=%s:%s:$PATH
  spokewatch upgrades -A
  kubectl get clusterdeployments -n %s --show-labels

The spokes' kubeconfigs:
`, f.hub.Kubeconfig, program.InRepo("bin"), filepath.Dir(kubectl), namespace)
	for _, s := range f.spokes {
		fmt.Printf("  %-12s %s\n", s.name, s.server.Kubeconfig)
	}
	fmt.Printf("\nThe agent's metrics: http://%s/metrics\nPress Ctrl-C to stop.\n", f.agent.MetricsAddress)
	return nil
}
