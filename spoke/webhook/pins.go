package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func pinOf(namespace *corev1.Namespace) string { return namespace.Labels[wellknown.LabelEnforceZone] }

func asksForPin(namespace *corev1.Namespace) bool {
	return metav1.HasLabel(namespace.ObjectMeta, wellknown.LabelEnforceZone) && pinOf(namespace) == ""
}

// pinner reads namespaces, and stores a pin in those that ask for one.
type pinner struct {
	client  kubernetes.Interface
	watches *watches
	events  events.EventRecorder
	metrics *metrics
}

// resolve returns the pod's namespace with its pin in place, or with a warning that says why it
// cannot have one. On a dry run, a new pin is only in the returned copy.
func (p *pinner) resolve(ctx context.Context, pod *corev1.Pod, dryRun bool) (namespace *corev1.Namespace, warning string, err error) {
	// Only a pin is taken from the watch. Its absence there may just mean that the label is new.
	if namespace := p.watches.pinnedNamespace(pod.Namespace); namespace != nil {
		return namespace, "", nil
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		warning = ""
		if namespace, err = p.client.CoreV1().Namespaces().Get(ctx, pod.Namespace, metav1.GetOptions{}); err != nil {
			return fmt.Errorf("reading namespace %q: %w", pod.Namespace, err)
		}
		if asksForPin(namespace) {
			warning, err = p.pin(ctx, namespace, pod, dryRun)
		}
		return err
	})
	return namespace, warning, err
}

// pin sets the label of a freshly read namespace, both in memory and on the server.
func (p *pinner) pin(ctx context.Context, namespace *corev1.Namespace, pod *corev1.Pod, dryRun bool) (warning string, err error) {
	evidence, err := p.gather(ctx, pod)
	if err != nil {
		return "", fmt.Errorf("choosing a zone for namespace %q: %w", namespace.Name, err)
	}
	chosen := chooseZone(evidence)
	if chosen.zone == "" {
		warning = fmt.Sprintf("namespace %q is not pinned to a zone, since %s", namespace.Name, chosen.obstacle)
		if !dryRun {
			p.metrics.pinFailures.Inc()
			p.record(namespace, corev1.EventTypeWarning, "ZoneNotPinned", warning)
		}
		return warning, nil
	}
	if !dryRun {
		if err := p.store(ctx, namespace, chosen.zone); err != nil {
			return "", fmt.Errorf("storing zone %q in namespace %q: %w", chosen.zone, namespace.Name, err)
		}
		p.metrics.pins.WithLabelValues(string(chosen.basis)).Inc()
		p.record(namespace, corev1.EventTypeNormal, "ZonePinned", fmt.Sprintf("pinned to zone %q, chosen by %s", chosen.zone, chosen.basis))
		ctrllog.FromContext(ctx).Info("Pinned a namespace", "zone", chosen.zone, "basis", chosen.basis)
	}
	namespace.Labels[wellknown.LabelEnforceZone] = chosen.zone
	return "", nil
}

// store fails with a conflict if the namespace has changed since it was read, so it can replace
// neither another replica's pin nor a person's.
func (p *pinner) store(ctx context.Context, namespace *corev1.Namespace, zone string) error {
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		ResourceVersion: namespace.ResourceVersion,
		Labels:          map[string]string{wellknown.LabelEnforceZone: zone},
	}})
	if err != nil {
		return err
	}
	_, err = p.client.CoreV1().Namespaces().Patch(ctx, namespace.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "spokewatch"})
	return err
}

// record files the Event inside the namespace, where its users may read it. By default, Events
// about a cluster-scoped object go to the namespace "default".
func (p *pinner) record(namespace *corev1.Namespace, eventType, reason, note string) {
	about := &corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Namespace: namespace.Name, Name: namespace.Name, UID: namespace.UID}
	p.events.Eventf(about, nil, eventType, reason, "ChooseZone", "%s", note)
}

// gather reads from the API server, not from watches: it runs about once for each namespace, and
// watching every pod and volume of the cluster for that would cost far more.
func (p *pinner) gather(ctx context.Context, pod *corev1.Pod) (evidence, error) {
	e := evidence{namespace: pod.Namespace, nodes: p.watches.nodes(), newPod: pod, pins: map[string]int{}}
	if e.nodes.zones().Len() == 0 {
		// Every pod of such a cluster comes this way, and nothing more could change the outcome.
		return e, nil
	}
	var err error
	if e.volumes, err = p.boundVolumes(ctx, pod.Namespace); err != nil {
		return e, err
	}
	pods, err := p.client.CoreV1().Pods(pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return e, fmt.Errorf("listing pods: %w", err)
	}
	e.pods = pods.Items
	namespaces, err := p.client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: wellknown.LabelEnforceZone})
	if err != nil {
		return e, fmt.Errorf("listing pinned namespaces: %w", err)
	}
	for i := range namespaces.Items {
		e.pins[pinOf(&namespaces.Items[i])]++
	}
	return e, nil
}

func (p *pinner) boundVolumes(ctx context.Context, namespace string) ([]*corev1.PersistentVolume, error) {
	claims, err := p.client.CoreV1().PersistentVolumeClaims(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing volume claims: %w", err)
	}
	volumes := make([]*corev1.PersistentVolume, len(claims.Items))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(8)
	for i := range claims.Items {
		name := claims.Items[i].Spec.VolumeName
		if name == "" {
			continue
		}
		reads.Go(func() error {
			volume, err := p.client.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{})
			switch {
			case err == nil:
				volumes[i] = volume
			case !apierrors.IsNotFound(err):
				return fmt.Errorf("reading volume %q: %w", name, err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(volumes, func(volume *corev1.PersistentVolume) bool { return volume == nil }), nil
}
