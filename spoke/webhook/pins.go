package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/retry"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// errNoPin is wrapped by the error for a pod that is refused until its namespace has a usable pin.
var errNoPin = errors.New("no usable pin")

func isAuto(namespace *corev1.Namespace) bool {
	return namespace.Labels[wellknown.LabelEnforceZone] == wellknown.EnforceZoneAuto
}

func pinOf(namespace *corev1.Namespace) string {
	if isAuto(namespace) {
		return namespace.Annotations[wellknown.AnnotationPinnedZone]
	}
	return namespace.Labels[wellknown.LabelEnforceZone]
}

// pinHolder tells a person where the namespace's pin is kept.
func pinHolder(namespace *corev1.Namespace) string {
	if isAuto(namespace) {
		return fmt.Sprintf("the annotation %s of namespace %q", wellknown.AnnotationPinnedZone, namespace.Name)
	}
	return fmt.Sprintf("the label %s of namespace %q", wellknown.LabelEnforceZone, namespace.Name)
}

// pinner reads namespaces, and stores a pin in those that ask for one.
type pinner struct {
	client  kubernetes.Interface
	watches *watches
	reader  *reader
	events  events.EventRecorder
	metrics *metrics
}

// resolution is a pod's namespace and its zone. A namespace that asks for a zone and cannot have one
// has a warning that says why.
type resolution struct {
	namespace *corev1.Namespace
	zone      string
	warning   string
}

// resolve chooses a zone if the pod's namespace asks for one. On a dry run, the choice is not stored.
func (p *pinner) resolve(ctx context.Context, pod *corev1.Pod, dryRun bool) (r resolution, err error) {
	// Only a pin is taken from the watch. Its absence there may just mean that the label is new.
	if namespace := p.watches.pinnedNamespace(pod.Namespace); namespace != nil {
		return resolution{namespace: namespace, zone: pinOf(namespace)}, nil
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		namespace, err := p.client.CoreV1().Namespaces().Get(ctx, pod.Namespace, metav1.GetOptions{})
		if err != nil {
			return fmt.Errorf("reading namespace %q: %w", pod.Namespace, err)
		}
		r = resolution{namespace: namespace, zone: pinOf(namespace)}
		if r.zone == "" && metav1.HasLabel(namespace.ObjectMeta, wellknown.LabelEnforceZone) {
			r.zone, r.warning, err = p.pin(ctx, namespace, pod, dryRun)
		}
		return err
	})
	return r, err
}

// pin chooses and stores the zone of a freshly read namespace.
func (p *pinner) pin(ctx context.Context, namespace *corev1.Namespace, pod *corev1.Pod, dryRun bool) (zone, warning string, err error) {
	evidence, err := p.reader.evidenceFor(ctx, namespace, p.watches.nodes())
	if err != nil {
		return "", "", fmt.Errorf("choosing a zone for namespace %q: %w", namespace.Name, err)
	}
	chosen := chooseZone(evidence, pod)
	switch {
	case chosen.mustWait:
		err = fmt.Errorf("%w: %s; bring back the volume's node, delete its claim, or put a zone in %s", errNoPin, chosen.obstacle, pinHolder(namespace))
		if !dryRun {
			p.record(namespace, corev1.EventTypeWarning, "ZoneNotPinned", "pods are refused: "+err.Error())
		}
	case chosen.zone == "":
		warning = fmt.Sprintf("namespace %q is not pinned to a zone, since %s", namespace.Name, chosen.obstacle)
		if !dryRun {
			p.metrics.pinFailures.Inc()
			p.record(namespace, corev1.EventTypeWarning, "ZoneNotPinned", warning)
		}
	case !dryRun:
		if err := p.store(ctx, namespace, chosen.zone); err != nil {
			return "", "", fmt.Errorf("storing zone %q in namespace %q: %w", chosen.zone, namespace.Name, err)
		}
		p.metrics.pins.WithLabelValues(string(chosen.basis)).Inc()
		p.record(namespace, corev1.EventTypeNormal, "ZonePinned", fmt.Sprintf("pinned to zone %q, chosen by %s", chosen.zone, chosen.basis))
		ctrllog.FromContext(ctx).Info("Pinned a namespace", "zone", chosen.zone, "basis", chosen.basis)
	}
	return chosen.zone, warning, err
}

// store fails with a conflict if the namespace has changed since it was read, so it can replace
// neither another replica's pin nor a person's.
func (p *pinner) store(ctx context.Context, namespace *corev1.Namespace, zone string) error {
	change := metav1.ObjectMeta{ResourceVersion: namespace.ResourceVersion}
	if isAuto(namespace) {
		metav1.SetMetaDataAnnotation(&change, wellknown.AnnotationPinnedZone, zone)
	} else {
		metav1.SetMetaDataLabel(&change, wellknown.LabelEnforceZone, zone)
	}
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: change})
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
