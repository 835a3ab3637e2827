package testbed

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RejectAgent installs a real admission webhook that refuses the agent's updates to the
// ClusterDeployments of one namespace for which reject returns true. It takes effect within moments.
func (h *Hub) RejectAgent(ctx context.Context, namespace string, reject func(name string) bool) (stop func(), err error) {
	return h.Reject(ctx, AgentAccount, namespace, reject)
}

// Reject is RejectAgent for any service account.
func (h *Hub) Reject(ctx context.Context, account, namespace string, reject func(name string) bool) (stop func(), err error) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request := review.Request
		review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: request.UID, Allowed: true}
		if strings.HasSuffix(request.UserInfo.Username, account) && reject(request.Name) {
			review.Response.Allowed, review.Response.Result = false, &metav1.Status{Code: http.StatusForbidden, Message: "this cluster is frozen"}
		}
		_ = json.NewEncoder(w).Encode(review) // If the API server has gone, nobody needs the answer.
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	return server.Close, h.Client.Create(ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name:                    "freeze.example.com",
			ClientConfig:            registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: CertificatePEM(server)},
			NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{"hive.openshift.io"}, APIVersions: []string{"v1"}, Resources: []string{"clusterdeployments"}},
			}},
		}},
	})
}
