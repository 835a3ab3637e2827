package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/spokewatch/spokewatch/pkg/spread"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Values of the label wellknown.LabelZoneSpread.
const (
	spreadScope  = "scope"
	spreadEnsure = "ensure"
)

// decisionTimeout is below the 10 s that the API server waits, so that it hears the cause.
const decisionTimeout = 8 * time.Second

var podKind = metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}

// handler decides admission requests for pods.
type handler struct {
	watches   *watches
	pinner    *pinner
	reader    *reader
	revisions *revisions
	events    events.EventRecorder
	metrics   *metrics
}

func newHandler(client kubernetes.Interface, recorder events.EventRecorder) *handler {
	h := &handler{watches: newWatches(client), reader: newReader(client), revisions: newRevisions(client), events: recorder, metrics: newMetrics()}
	h.pinner = &pinner{client: client, watches: h.watches, reader: h.reader, events: recorder, metrics: h.metrics}
	return h
}

// Handle implements admission.Handler.
func (h *handler) Handle(ctx context.Context, request admission.Request) admission.Response {
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, decisionTimeout)
	defer cancel()
	response, outcome := h.decide(ctx, request)
	h.metrics.duration.Observe(time.Since(start).Seconds())
	h.metrics.admissions.WithLabelValues(string(outcome)).Inc()
	h.metrics.warnings.Add(float64(len(response.Warnings)))
	ctrllog.FromContext(ctx).V(1).Info("Decided an admission", "result", outcome, "warnings", response.Warnings)
	return response
}

func (h *handler) decide(ctx context.Context, request admission.Request) (admission.Response, result) {
	if request.UID == "" {
		return admission.Errored(http.StatusBadRequest, errors.New("the AdmissionReview has no request.uid")), resultInvalid
	}
	// A pod's placement is immutable once it exists, and nothing else is this webhook's business.
	if request.Kind != podKind || request.Operation != admissionv1.Create || request.SubResource != "" {
		return admission.Allowed(""), resultUnchanged
	}
	pod, err := decodePod(request)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err), resultInvalid
	}
	if belongsToNode(pod) {
		return admission.Allowed(""), resultUnchanged
	}

	before := placementOf(pod)
	warnings, err := h.place(ctx, pod, ptr.Deref(request.DryRun, false))
	if errors.Is(err, spread.ErrZoneConflict) || errors.Is(err, errNoPin) {
		return admission.Denied(err.Error()), resultRefused
	}
	var response admission.Response
	if err == nil {
		response, err = patchResponse(before, placementOf(pod))
	}
	if err != nil {
		ctrllog.FromContext(ctx).Error(err, "Could not place a pod")
		return admission.Errored(http.StatusInternalServerError, err), resultError
	}
	if len(response.Patches) == 0 {
		return response.WithWarnings(warnings...), resultUnchanged
	}
	return response.WithWarnings(warnings...), resultMutated
}

func decodePod(request admission.Request) (*corev1.Pod, error) {
	if request.Namespace == "" {
		return nil, errors.New("the AdmissionReview has no request.namespace")
	}
	if len(request.Object.Raw) == 0 {
		return nil, errors.New("the AdmissionReview has no request.object")
	}
	pod := &corev1.Pod{}
	if err := kjson.Unmarshal(request.Object.Raw, pod); err != nil {
		return nil, fmt.Errorf("request.object is not a Pod: %w", err)
	}
	// Controllers leave the pod's own namespace field empty.
	pod.Namespace = request.Namespace
	return pod, nil
}

// place applies the namespace's labels to the pod.
func (h *handler) place(ctx context.Context, pod *corev1.Pod, dryRun bool) (warnings []string, err error) {
	if err := h.watches.waitUntilSynced(ctx); err != nil {
		return nil, err
	}
	pin, err := h.pinner.resolve(ctx, pod, dryRun)
	if err != nil {
		return nil, err
	}
	if pin.warning != "" {
		warnings = append(warnings, pin.warning)
	}
	nodes := h.watches.nodes()
	// Pinning comes first. It can take a pod's only zone rule away, and a second pass must not be
	// the one that notices.
	if pin.zone != "" {
		volumes, unread := h.reader.podVolumes(ctx, pod)
		if warnings, err = enforceZone(pod, volumes, pin, nodes); err != nil {
			return nil, err
		}
		if unread != nil {
			// The pod is pinned all the same. At worst it is Pending where it would have been refused.
			warnings = append(warnings, fmt.Sprintf("the pod's volumes were not checked against its zone: %v", unread))
			ctrllog.FromContext(ctx).Error(unread, "Admitting a pinned pod without checking its volumes")
		}
	}
	if err := h.spreadByRevision(ctx, pod, pin.namespace, nodes, dryRun); err != nil {
		// Spreading improves a pod's placement but is not worth the pod.
		warnings = append(warnings, fmt.Sprintf("%s was not applied: %v", wellknown.LabelZoneSpread, err))
		ctrllog.FromContext(ctx).Error(err, "Admitting a pod without scoping its rules")
	}
	return warnings, nil
}

func (h *handler) spreadByRevision(ctx context.Context, pod *corev1.Pod, namespace *corev1.Namespace, nodes nodeList, dryRun bool) error {
	mode, optedIn := namespace.Labels[wellknown.LabelZoneSpread]
	if !optedIn {
		return nil
	}
	if mode != spreadScope && mode != spreadEnsure {
		return fmt.Errorf("its value on namespace %q must be %q or %q, not %q", namespace.Name, spreadScope, spreadEnsure, mode)
	}
	owner, err := h.revisions.of(ctx, pod)
	if owner == nil {
		return err
	}
	revision := spread.Revision{Namespace: pod.Namespace, Selector: owner.selector, PodLabels: pod.Labels, Key: revisionKey, Topology: nodes}
	spread.ScopeToRevision(&pod.Spec, revision)
	if mode == spreadEnsure {
		spread.EnsureSpread(&pod.Spec, revision, nodes.spreadKeys()...)
	}
	if rules := spread.UnscopedRules(&pod.Spec, revision, namespace); len(rules) > 0 && owner.surges && !dryRun {
		// The recorder folds the repeats for one ReplicaSet into one Event, whose note may have 1 KiB.
		h.events.Eventf(owner.deployment, owner.replicaSet, corev1.EventTypeWarning, "RuleNotScoped", "ScopeRules",
			"a rollout can stall, since old pods count against new ones: %.700s. Give the rule just this Deployment's selector and namespace, or matchLabelKeys: [%s]",
			strings.Join(rules, "; "), revisionKey)
	}
	return nil
}

// placementOf copies the only fields that the webhook changes.
func placementOf(pod *corev1.Pod) *corev1.Pod {
	placement := corev1.Pod{Spec: corev1.PodSpec{Affinity: pod.Spec.Affinity, TopologySpreadConstraints: pod.Spec.TopologySpreadConstraints}}
	return placement.DeepCopy()
}

// patchResponse compares two encodings of this binary's own making. A comparison with the request's
// JSON would remove every field that a newer API server knows and this binary does not.
func patchResponse(before, after *corev1.Pod) (admission.Response, error) {
	beforeJSON, beforeErr := json.Marshal(before)
	afterJSON, afterErr := json.Marshal(after)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return admission.Response{}, fmt.Errorf("encoding the pod: %w", err)
	}
	return admission.PatchResponseFromRaw(beforeJSON, afterJSON), nil
}
