package scheduling

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// DemoRollout starts a cluster of its own, shows a rollout that stalls, opts its namespace in to
// the webhook, and shows the rollout finish. It stops all that it started before it returns.
func DemoRollout(ctx context.Context, out io.Writer) (err error) {
	fmt.Fprintln(out, "Starting a spoke with six nodes in three zones, the real scheduler and `spokewatch spoke`.")
	c, err := Start(ctx, 1)
	if err != nil {
		return err
	}
	defer func() {
		// Ctrl-C reaches the child processes too, so after one their early end is no news.
		if stopErr := c.Stop(); ctx.Err() == nil {
			err = errors.Join(err, stopErr)
		}
	}()
	if err := c.SetNodes(ctx, Workers("us-east-1a", "us-east-1b", "us-east-1c")...); err != nil {
		return err
	}
	return c.RescueRollout(ctx, "shop", out)
}

// RescueRollout tells the story of DemoRollout in a new namespace of a cluster with three zones.
func (c *Cluster) RescueRollout(ctx context.Context, namespace string, out io.Writer) error {
	s := &story{Cluster: c, out: out, deployment: NewDeployment(namespace, 3, OnePerZone)}
	for _, step := range []func(context.Context) error{s.deploy, s.stall, s.optIn, s.replaceUnscopedPods, s.finish, s.rollAgain} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

type story struct {
	*Cluster
	out        io.Writer
	deployment *appsv1.Deployment
}

func (s *story) deploy(ctx context.Context) error {
	if err := s.CreateNamespace(ctx, s.deployment.Namespace, nil); err != nil {
		return err
	}
	if err := s.Client.Create(ctx, s.deployment); err != nil {
		return err
	}
	_, err := s.WaitForRollout(ctx, s.deployment)
	return err
}

func (s *story) stall(ctx context.Context) error {
	if err := s.StartRollout(ctx, s.deployment); err != nil {
		return err
	}
	event, err := s.WaitForEvent(ctx, s.deployment.Namespace, "FailedScheduling")
	if err != nil {
		return err
	}
	if err := s.show(ctx, "A Deployment allows one pod per zone. Its rollout stalls, since the old pods repel the new one:"); err != nil {
		return err
	}
	cause, _, _ := strings.Cut(event.Message, ". ")
	fmt.Fprintln(s.out, "  FailedScheduling:", cause)
	return nil
}

func (s *story) optIn(ctx context.Context) error {
	label := wellknown.LabelZoneSpread + "=scope"
	fmt.Fprintf(s.out, "\n$ kubectl label namespace %s %s\n", s.deployment.Namespace, label)
	_, err := s.Kubectl(ctx, "label", "namespace", s.deployment.Namespace, label)
	return err
}

// replaceUnscopedPods is needed once: anti-affinity works both ways, so a pod that was admitted
// before the opt-in goes on repelling every revision.
func (s *story) replaceUnscopedPods(ctx context.Context) error {
	fmt.Fprintln(s.out, "\nPods from before the opt-in keep their old rule, so they are replaced once, one at a time:")
	return poll(ctx, func() error {
		pods, err := s.Pods(ctx, s.deployment.Namespace)
		if err != nil {
			return err
		}
		running := 0
		for _, pod := range pods {
			if pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
				running++
			}
		}
		unscoped := slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return isScoped(pod) || pod.DeletionTimestamp != nil })
		if len(unscoped) == 0 {
			return nil
		}
		if running >= int(*s.deployment.Spec.Replicas) {
			// The pod that was Pending, which has the new image, goes last. On Kubernetes 1.34, its
			// replacement would otherwise wait five minutes for the scheduler to look at it again.
			next := unscoped[max(0, slices.IndexFunc(unscoped, func(pod corev1.Pod) bool {
				return pod.Spec.Containers[0].Image != s.deployment.Spec.Template.Spec.Containers[0].Image
			}))]
			fmt.Fprintf(s.out, "$ kubectl -n %s delete pod %s\n", next.Namespace, next.Name)
			if err := s.Client.Delete(ctx, &next); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		return fmt.Errorf("%d pods are not scoped to their revision", len(unscoped))
	})
}

func isScoped(pod corev1.Pod) bool {
	term := pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0]
	return term.LabelSelector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] != ""
}

func (s *story) finish(ctx context.Context) error {
	if _, err := s.WaitForRollout(ctx, s.deployment); err != nil {
		return err
	}
	return s.show(ctx, "The rollout finishes, with one pod in each zone:")
}

func (s *story) rollAgain(ctx context.Context) error {
	if err := s.StartRollout(ctx, s.deployment); err != nil {
		return err
	}
	if _, err := s.WaitForRollout(ctx, s.deployment); err != nil {
		return err
	}
	return s.show(ctx, "The next rollout needs no help:")
}

func (s *story) show(ctx context.Context, heading string) error {
	pods, err := s.Pods(ctx, s.deployment.Namespace)
	if err != nil {
		return err
	}
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return cmp.Compare(a.Spec.NodeName, b.Spec.NodeName) })
	fmt.Fprintf(s.out, "\n%s\n", heading)
	table := tabwriter.NewWriter(s.out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "  POD\tIMAGE\tSTATUS\tZONE")
	for _, pod := range pods {
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", pod.Name, pod.Spec.Containers[0].Image, pod.Status.Phase, cmp.Or(ZoneOf(pod.Spec.NodeName), "<none>"))
	}
	return table.Flush()
}
