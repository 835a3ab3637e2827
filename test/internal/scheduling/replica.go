package scheduling

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"syscall"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/spokewatch/spokewatch/test/internal/program"
)

// Replica is one `spokewatch spoke` process, with the shipped Deployment's arguments and rights.
type Replica struct {
	Address, MetricsAddress, HealthAddress string
	// HTTP trusts the certificate that the replica started with.
	HTTP *http.Client

	process *program.Process
}

// StartReplica returns once a new replica is ready. The caller must stop it.
func (w *Webhook) StartReplica(ctx context.Context, certDir string, extraArgs ...string) (*Replica, error) {
	binary, err := program.Spokewatch()
	if err != nil {
		return nil, err
	}
	r := &Replica{}
	for _, address := range []*string{&r.Address, &r.MetricsAddress, &r.HealthAddress} {
		if *address, err = program.FreeAddress(); err != nil {
			return nil, err
		}
	}
	if r.HTTP, err = ClientTrusting(certDir); err != nil {
		return nil, err
	}
	// Of a flag that is given twice, the last counts.
	if r.process, err = program.Start(binary, slices.Concat(w.args, []string{
		"--kubeconfig=" + w.kubeconfig, "--cert-dir=" + certDir, "--metrics-cert-dir=" + certDir, "--shutdown-delay=0",
		"--webhook-bind-address=" + r.Address, "--metrics-bind-address=" + r.MetricsAddress, "--health-probe-bind-address=" + r.HealthAddress,
	}, extraArgs)); err != nil {
		return nil, err
	}
	if err := poll(ctx, func() error { return r.Probe(ctx, "/readyz") }); err != nil {
		r.process.Kill()
		return nil, fmt.Errorf("waiting for the webhook: %w\n%s", err, r.process.Output())
	}
	return r, nil
}

// Stop returns an error unless the replica ends cleanly, which a data race would prevent.
func (r *Replica) Stop() error {
	r.HTTP.CloseIdleConnections()
	if err := r.process.Stop(); err != nil {
		return fmt.Errorf("stopping the webhook: %w\n%s", err, r.process.Output())
	}
	return nil
}

// Terminate sends SIGTERM and does not wait.
func (r *Replica) Terminate() error { return syscall.Kill(r.process.PID(), syscall.SIGTERM) }

// Kill ends the replica at once.
func (r *Replica) Kill() { r.process.Kill() }

// PeakMiB is the most memory that the replica has had resident.
func (r *Replica) PeakMiB() float64 { return program.PeakMiB(r.process.PID()) }

// Probe returns nil if /healthz or /readyz says so.
func (r *Replica) Probe(ctx context.Context, path string) error {
	_, err := r.send(ctx, http.MethodGet, "http://"+r.HealthAddress+path, nil, nil)
	return err
}

// Metrics scrapes the replica with a bearer token.
func (r *Replica) Metrics(ctx context.Context, token string) ([]byte, error) {
	return r.send(ctx, http.MethodGet, "https://"+r.MetricsAddress+"/metrics", http.Header{"Authorization": {"Bearer " + token}}, nil)
}

// Review asks this replica about the creation of a pod, as the API server would on a dry run.
func (r *Replica) Review(ctx context.Context, pod *corev1.Pod) (*admissionv1.AdmissionResponse, error) {
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID:       uuid.NewUUID(),
			Kind:      metav1.GroupVersionKind{Version: "v1", Kind: "Pod"},
			Operation: admissionv1.Create,
			Namespace: pod.Namespace,
			Object:    runtime.RawExtension{Object: pod},
			DryRun:    new(true),
		},
	})
	if err != nil {
		return nil, err
	}
	return r.Post(ctx, body)
}

// Post sends any body to /mutate-pods.
func (r *Replica) Post(ctx context.Context, body []byte) (*admissionv1.AdmissionResponse, error) {
	answer, err := r.send(ctx, http.MethodPost, "https://"+r.Address+"/mutate-pods", http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return nil, err
	}
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(answer, &review); err != nil {
		return nil, err
	}
	if review.Response == nil {
		return nil, errors.New("the AdmissionReview has no response")
	}
	return review.Response, nil
}

func (r *Replica) send(ctx context.Context, method, url string, header http.Header, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := r.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, answer)
	}
	return answer, err
}
