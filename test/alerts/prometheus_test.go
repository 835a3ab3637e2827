//go:build monitoring

package alerts_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const platformRules = `
groups:
  - name: platform
    rules:
      - {alert: Watchdog, expr: vector(1), labels: {namespace: openshift-monitoring, severity: none}}
      - {alert: etcdDatabaseQuotaLowSpace, expr: db_size / db_quota > 0.95, labels: {severity: critical}}
      - {alert: StillPending, expr: vector(1), for: 1h, labels: {severity: critical}}
      - {alert: OnlyAWarning, expr: vector(1), labels: {namespace: openshift-dns, severity: warning}}
      - {alert: ShopIsDown, expr: vector(1), labels: {namespace: shop, severity: critical}}
      - {alert: ClusterOperatorDown, expr: vector(1), labels: {namespace: openshift-cluster-version, severity: critical}}
      - {alert: PodDisruptionBudgetAtLimit, expr: vector(1), labels: {namespace: shop, severity: warning}}
      - {alert: VMCannotBeEvicted, expr: vm_is_stuck, labels: {severity: warning}}
      - {alert: NoNamespace, expr: trouble, labels: {severity: Critical}}
      - {alert: PodIsBroken, expr: pod_is_broken, labels: {severity: critical}}
`

// prometheus is a real server, which scrapes whatever metrics a test sets.
type prometheus struct {
	t       *testing.T
	address string
	metrics atomic.Pointer[string]
	// largest is the size of the largest answer that has gone through the Route.
	largest atomic.Int64
}

// documentedRules returns the rules of the PrometheusRule in the manual.
func documentedRules(t *testing.T) []byte {
	page, err := os.ReadFile(program.InRepo("docs", "alerts.md"))
	must(t, err)
	_, example, _ := strings.Cut(string(page), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	_, spec, _ := strings.Cut(example, "\nspec:\n")
	rules, err := yaml.YAMLToJSON([]byte(spec))
	must(t, err)
	return rules
}

func (s *scene) startPrometheus(metrics string) *prometheus {
	t, dir := s.t, s.t.TempDir()
	binary, err := exec.LookPath("prometheus")
	if err != nil {
		t.Fatalf("%v; install Prometheus, or run .ci/run, which fetches it", err)
	}
	p := &prometheus{t: t}
	p.metrics.Store(&metrics)
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprint(w, *p.metrics.Load())
	}))
	t.Cleanup(target.Close)
	must(t, errors.Join(
		os.WriteFile(filepath.Join(dir, "platform.yaml"), []byte(platformRules), 0o600),
		os.WriteFile(filepath.Join(dir, "own.yaml"), documentedRules(t), 0o600),
		os.WriteFile(filepath.Join(dir, "prometheus.yaml"), fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [platform.yaml, own.yaml]
scrape_configs: [{job_name: cluster, honor_labels: true, static_configs: [{targets: [%q]}]}]
`, target.Listener.Addr()), 0o600)))
	p.address, err = program.FreeAddress()
	must(t, err)
	process, err := program.Start(binary, []string{"--config.file", filepath.Join(dir, "prometheus.yaml"), "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", p.address})
	must(t, err)
	t.Cleanup(func() {
		if process.Kill(); t.Failed() {
			t.Log(process.Output())
		}
	})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: p.address})
	proxy.Transport = &http.Transport{DisableCompression: true}
	s.stack.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		proxy.ServeHTTP(answer, r)
		p.largest.Store(max(p.largest.Load(), int64(answer.Body.Len())))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}))
	return p
}

// await sets the metrics, and waits until so many alerts fire in all.
func (p *prometheus) await(metrics string, alerts int) {
	p.t.Helper()
	p.metrics.Store(&metrics)
	wait.Eventually(p.t, func() error {
		answer, err := testbed.Fetch("http://" + p.address + "/api/v1/query?query=" + url.QueryEscape(`count(ALERTS{alertstate="firing"}) and on() up == 1`))
		if err == nil && !strings.Contains(answer, fmt.Sprintf(`"%d"]`, alerts)) {
			err = fmt.Errorf("want %d alerts: %s", alerts, answer)
		}
		return err
	})
}

// alwaysFiring counts the platform's rules that need no metric. None of them holds an update back.
const alwaysFiring = 5

func backupAt(seconds string) string {
	return `kube_cronjob_status_last_successful_time{namespace="etcd-backup",cronjob="backup"} ` + seconds + "\n"
}

func TestRealRules(t *testing.T) {
	s := newScene(t)
	const etcd = "db_quota{namespace=\"openshift-etcd\"} 100\ndb_size{namespace=\"openshift-etcd\"} "
	recentBackup := backupAt("1e11")
	p := s.startPrometheus(recentBackup)
	p.await(recentBackup+etcd+"50\n", alwaysFiring)
	s.agent()
	cluster := s.Add("c", reader)
	cluster.Expect(ready)

	p.await(backupAt("1")+etcd+"97\nvm_is_stuck{namespace=\"vms\"} 1\ntrouble 1\n", alwaysFiring+4)
	s.onHub("check c", 3, "etcdDatabaseQuotaLowSpace")
	must(t, cluster.Labels().Check(heldBack))
	if diff := cmp.Diff([]string{"BackupTooOld", "NoNamespace", "VMCannotBeEvicted", "etcdDatabaseQuotaLowSpace"}, firing(cluster)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	s.run(reader, "inspect", 0, "BackupTooOld")
	cluster.Annotate(wellknown.AnnotationAccept, "AlertFiring:BackupTooOld,AlertFiring:NoNamespace,AlertFiring:VM*")
	cluster.Resync()
	must(t, cluster.Labels().Check(heldBack))

	p.await(backupAt("1")+etcd+"50\n", alwaysFiring+1)
	s.onHub("check c", 0)
	must(t, cluster.Labels().Check(labels{"upgrade-ready": "true", "cause/AlertFiring": "accepted"}))
}

func TestTenThousandAlertsMakeASmallAnswer(t *testing.T) {
	s := newScene(t)
	var pods strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&pods, "pod_is_broken{namespace=\"tenant-%d\",pod=\"web\"} 1\n", i)
	}
	p := s.startPrometheus("")
	p.await(backupAt("1e11")+pods.String(), alwaysFiring+10_000)
	s.agent()
	cluster := s.Add("c", reader)
	cluster.Expect(ready)

	p.await(backupAt("1e11")+strings.ReplaceAll(pods.String(), `namespace="`, `namespace="openshift-dns",node="`)+"pod_is_broken 1\n", alwaysFiring+10_001)
	cluster.Resync()
	if diff := cmp.Diff([]string{"PodIsBroken"}, firing(cluster)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if size := p.largest.Load(); size > 2048 {
		t.Errorf("an answer had %d bytes", size)
	}
}
