package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
)

const (
	gate   = "ack-4.18-kube-1.32-api-removals-in-4.19"
	target = "4.19.3"
)

func behindAGate(s *fixture.Spoke) *fixture.Spoke {
	const question = "Kubernetes 1.32 removes some APIs. Make sure that nothing calls them."
	return s.WithGate(gate, question).Blocked("AdminAckRequired", question)
}

func onChannel(channel string, s *fixture.Spoke) *fixture.Spoke {
	s.Version.Spec.Channel, s.Version.Status.Desired.Channels = channel, []string{"stable-4.19", "stable-4.20", "stable-4.21"}
	return s
}

// becomeReady shows a cluster that is not ready, why, and that it is once that is put right.
func (f *fleet) becomeReady(ctx context.Context, s *spoke) error {
	step("Why can " + s.name + " not go?")
	if err := f.refused(ctx, "check", s.name, "-n", namespace); err != nil {
		return err
	}
	step("Its administrator acknowledges the gate, and the cluster drops its Upgradeable condition")
	if err := s.objects.WithAck(gate, "true").Unblocked().Apply(ctx, s.server.Client); err != nil {
		return err
	}
	if err := f.spokewatch(ctx, "check", s.name, "-n", namespace, "--to", target); err != nil {
		return err
	}
	step("Who is in the wave for 4.19, and which release can they all take?")
	return f.spokewatch(ctx, "upgrades", "-A", "--to", "4.19", "--ready")
}

// acceptOne shows that accepting one thing hides no other.
func (f *fleet) acceptOne(ctx context.Context, s *spoke) error {
	const entry = "DrainBlocked:shop/checkout"
	step("The budget on " + s.name + " is meant to block, so its owner accepts that one")
	fmt.Printf("\n$ kubectl annotate clusterdeployment -n %s %s %s=%s\n", namespace, s.name, wellknown.AnnotationAccept, entry)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, wellknown.AnnotationAccept, entry))
	err := f.follow(ctx, s.name, "the annotation was set",
		func() error { return f.hub.Client.Patch(ctx, fixture.ClusterDeployment(namespace, s.name), patch) },
		func(cd *hivev1.ClusterDeployment) bool {
			return cd.Labels[wellknown.LabelUpgradeReady] == string(readiness.Ready)
		})
	if err != nil {
		return err
	}
	step("Then another team's budget blocks, and someone leaves a control-plane node cordoned")
	hourAgo := time.Now().Add(-time.Hour)
	if err := s.objects.WithBudget("billing", "ledger", 1, 0, hourAgo).CordonedSince(hourAgo, "master-1").Apply(ctx, s.server.Client); err != nil {
		return err
	}
	return f.refused(ctx, "check", s.name, "-n", namespace)
}

// stall shows an update that ClusterVersion calls Completed, and whose workers never finish.
func (f *fleet) stall(ctx context.Context, s *spoke) error {
	until := func(state readiness.UpdateState) func(*hivev1.ClusterDeployment) bool {
		return func(cd *hivev1.ClusterDeployment) bool { return cd.Labels[wellknown.LabelUpdateState] == string(state) }
	}
	step("Someone starts the update of " + s.name + ". Nobody tells the hub")
	s.objects.UpdatingTo(target).Offered().Version.Status.History[0].StartedTime = metav1.Now()
	err := f.follow(ctx, s.name, "the spoke changed", func() error { return fixture.Put(ctx, s.server.Client, s.objects.Version) }, until(readiness.ControlPlane))
	if err != nil {
		return err
	}

	step("ClusterVersion says Completed, but a worker cannot be drained")
	node := s.objects.Nodes[len(s.objects.Nodes)-1].Name
	s.objects.Draining("worker", node, time.Now().Add(-2*time.Hour)).WithBudget("shop", "db", 1, 0, time.Now().Add(-3*time.Hour)).WithPod("shop", "db-0", "db", node)
	s.objects.Rolling("worker").PoolDegraded("worker").Completed().Version.Status.History[0].CompletionTime = new(metav1.Now())
	err = f.follow(ctx, s.name, "the drain got stuck", func() error { return s.objects.Apply(ctx, s.server.Client) }, func(cd *hivev1.ClusterDeployment) bool {
		return until(readiness.Stalled)(cd) && strings.Contains(cd.Annotations[wellknown.AnnotationReport], `"pod":`)
	})
	if err == nil {
		err = f.spokewatch(ctx, "updates", "-A")
	}
	if err != nil {
		return err
	}
	step("A rehearsal would have told beforehand. It only reads")
	return f.refused(ctx, "rehearse", s.name, "-n", namespace)
}

func withTightBudget(s *fixture.Spoke) *fixture.Spoke {
	node := s.Nodes[len(s.Nodes)-1].Name
	return s.WithBudget("shop", "checkout", 1, 0, time.Now().Add(-3*time.Hour)).WithPod("shop", "checkout-0", "checkout", node)
}

func withDegradedOperator(s *fixture.Spoke) *fixture.Spoke {
	return s.WithOperator("ingress", configv1.OperatorDegraded, configv1.ConditionTrue, "IngressDegraded")
}

// refused shows a command whose answer must be no.
func (f *fleet) refused(ctx context.Context, args ...string) error {
	const no = 3
	if exit, ok := errors.AsType[*exec.ExitError](f.spokewatch(ctx, args...)); !ok || exit.ExitCode() != no {
		return fmt.Errorf("%q did not exit with %d", args, no)
	}
	return nil
}
