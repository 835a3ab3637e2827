package source

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// factsFrom reads a source from a spoke that has these answers, by their paths.
func factsFrom(t *testing.T, s *Source, answers map[string]string) (facts Facts) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, answers[r.URL.Path])
	}))
	defer server.Close()
	conn, err := remote.Trusted(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	reading := s.Reread(t.Context(), conn)
	if reading.Failure != nil {
		t.Fatal(reading.Failure)
	}
	reading.Apply(&facts)
	return facts
}

func TestEachKindOfWebhookIsLookedUpAmongItsOwn(t *testing.T) {
	const lists = "/apis/admissionregistration.k8s.io/v1/"
	const configurations = `{"kind":"List","metadata":{"resourceVersion":"1"},"items":[{"metadata":{"name":"policy"},"webhooks":[
		{"name":"a.example.com","rules":[{"apiGroups":[""]}],"clientConfig":{"service":{"namespace":"ns","name":"a"}}},
		{"name":"b.example.com","rules":[{"apiGroups":["*"]}],"clientConfig":{"service":{"namespace":"ns","name":"b"}}}]}]}`
	facts := factsFrom(t, Webhooks, map[string]string{
		apiServerPath: `{"metadata":{"name":"cluster"},"status":{"conditions":[
			{"type":"MutatingAdmissionWebhookConfigurationError","status":"True","message":"a.example.com: dial tcp: connection refused"},
			{"type":"ValidatingAdmissionWebhookConfigurationError","status":"True","message":"b.example.com: no such service"}]}}`,
		lists + "mutatingwebhookconfigurations": configurations, lists + "validatingwebhookconfigurations": configurations,
	})
	want := []Webhook{
		{Name: "a.example.com", Configuration: "mutatingwebhookconfiguration/policy", Service: "ns/a"},
		{Name: "b.example.com", Configuration: "validatingwebhookconfiguration/policy", Service: "ns/b"},
	}
	if diff := cmp.Diff(want, facts.Webhooks); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOnlyALeaseThatStandsStillGivesADate(t *testing.T) {
	now := time.Now().UTC().Truncate(time.Second)
	for age, want := range map[time.Duration]*LapsedLease{
		5 * time.Minute: nil,
		time.Hour:       {now.Add(-time.Hour)},
		// A wrong clock renews it, and each new date would be a write.
		-time.Hour: {},
	} {
		lease := fmt.Sprintf(`{"metadata":{"name":"version"},"spec":{"renewTime":%q}}`, now.Add(-age).Format("2006-01-02T15:04:05.000000Z"))
		if diff := cmp.Diff(want, factsFrom(t, VersionLease, map[string]string{leasePath: lease}).VersionLease); diff != "" {
			t.Errorf("at the age of %s (-want +got):\n%s", age, diff)
		}
	}
}
