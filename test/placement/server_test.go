package placement

import (
	"bytes"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/test/internal/scheduling"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// newToken returns the token of a new service account, which may or may not read /metrics.
func newToken(t *testing.T, mayScrape bool) string {
	t.Helper()
	namespace := newNamespace(t, nil)
	kubectl(t, "-n", namespace, "create", "serviceaccount", "scraper")
	if mayScrape {
		kubectl(t, "create", "clusterrolebinding", namespace, "--clusterrole=system:monitoring", "--serviceaccount="+namespace+":scraper")
	}
	return strings.TrimSpace(kubectl(t, "-n", namespace, "create", "token", "scraper"))
}

// scraperToken is made on first use, by tests that are not parallel.
var scraperToken string

// scrapeAll returns each replica's own series, by name and labels.
func scrapeAll(t *testing.T) (all []map[string]float64) {
	t.Helper()
	if scraperToken == "" {
		scraperToken = newToken(t, true)
	}
	for _, replica := range cluster.Webhook.Replicas {
		var text []byte
		wait.Eventually(t, func() (err error) {
			text, err = replica.Metrics(t.Context(), scraperToken)
			return err
		})
		series := map[string]float64{}
		for line := range strings.SplitSeq(string(text), "\n") {
			if name, value, _ := strings.Cut(line, " "); strings.HasPrefix(name, "spokewatch_webhook_") {
				number, err := strconv.ParseFloat(value, 64)
				must(t, err)
				series[name] = number
			}
		}
		all = append(all, series)
	}
	return all
}

func TestMetrics(t *testing.T) {
	replica := cluster.Webhook.Replicas[0]
	if _, err := replica.Metrics(t.Context(), newToken(t, false)); err == nil || !strings.Contains(err.Error(), "403") {
		t.Errorf("a scrape without the right got %v", err)
	}

	before := scrapeAll(t)[0]
	relaxed := scheduling.NewPod(newNamespace(t, pin("a")))
	scheduling.OnePerZone(&relaxed.Spec)
	_, relaxedErr := replica.Review(t.Context(), relaxed)
	relaxed.Spec.NodeName = "b-1"
	_, refusedErr := replica.Review(t.Context(), relaxed)
	must(t, errors.Join(relaxedErr, refusedErr))

	after := scrapeAll(t)[0]
	// Controllers may still be at work for an earlier test, so these are lower bounds.
	for name, least := range map[string]float64{
		`spokewatch_webhook_admissions_total{result="mutated"}`: 1,
		`spokewatch_webhook_admissions_total{result="refused"}`: 1,
		`spokewatch_webhook_warnings_total`:                     1,
		`spokewatch_webhook_admission_duration_seconds_count`:   2,
	} {
		if rise := after[name] - before[name]; rise < least {
			t.Errorf("%s rose by %v, want %v", name, rise, least)
		}
	}
}

func TestBadAdmissionReviewGetsAClearError(t *testing.T) {
	t.Parallel()
	const envelope = `"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"`
	replica := cluster.Webhook.Replicas[0]
	for name, test := range map[string]struct {
		body    []byte
		code    int32
		message string
	}{
		"empty":      {nil, http.StatusBadRequest, "request body is empty"},
		"cut short":  {[]byte(`{` + envelope), http.StatusBadRequest, "unexpected end of JSON input"},
		"no request": {[]byte(`{` + envelope + `}`), http.StatusBadRequest, "no request.uid"},
		"not a pod": {
			[]byte(`{` + envelope + `, "request": {"uid": "1", "kind": {"version": "v1", "kind": "Pod"}, "operation": "CREATE", "namespace": "default", "object": {"spec": []}}}`),
			http.StatusBadRequest, "request.object is not a Pod",
		},
		"oversized": {bytes.Repeat([]byte(" "), 7<<20+1), http.StatusRequestEntityTooLarge, "limit is 7340032 bytes"},
	} {
		response, err := replica.Post(t.Context(), test.body)
		must(t, err)
		if response.Allowed || response.Result.Code != test.code || !strings.Contains(response.Result.Message, test.message) {
			t.Errorf("%s: got %v", name, response.Result)
		}
	}
	must(t, replica.Probe(t.Context(), "/healthz"))
}

func TestCertificateIsReloaded(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := scheduling.WriteCertificate(dir)
	must(t, err)
	replica, err := cluster.Webhook.StartReplica(t.Context(), dir)
	must(t, err)
	defer func() { must(t, replica.Stop()) }()

	_, err = scheduling.WriteCertificate(dir)
	must(t, err)
	replica.HTTP, err = scheduling.ClientTrusting(dir)
	must(t, err)
	wait.Eventually(t, func() error {
		_, err := replica.Review(t.Context(), scheduling.NewPod("default"))
		return err
	})
}

func TestReplicaKeepsServingDuringTheShutdownDelay(t *testing.T) {
	t.Parallel()
	replica, err := cluster.Webhook.StartReplica(t.Context(), cluster.Webhook.CertDir, "--shutdown-delay=1h")
	must(t, err)
	defer replica.Kill()

	must(t, replica.Terminate())
	wait.Eventually(t, func() error {
		if err := replica.Probe(t.Context(), "/readyz"); err == nil || !strings.Contains(err.Error(), "shutdown failed") {
			return errors.Join(errors.New("the replica does not report its shutdown"), err)
		}
		return nil
	})
	_, err = replica.Review(t.Context(), scheduling.NewPod("default"))
	must(t, err)
}
