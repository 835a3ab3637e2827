// Package monitoring_test holds config/monitoring to the real agent. The tests that need
// prometheus and promtool have the build tag "monitoring"; `make test-monitoring` runs them.
package monitoring_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

var must = testbed.Must

// render returns the first object of one kind from a folder of config/.
func render[T any](t *testing.T, folder, kind string) T {
	t.Helper()
	return renderAll[T](t, folder, kind)[0]
}

func renderAll[T any](t *testing.T, folder, kind string) []T {
	t.Helper()
	kubectl, err := program.Tool("kubectl")
	must(t, err)
	output, err := exec.CommandContext(wait.Context(t), kubectl, "kustomize", program.InRepo("config", folder)).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	var objects []T
	for document := range strings.SplitSeq(string(output), "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind+"\n") {
			var object T
			must(t, yaml.Unmarshal([]byte(document), &object))
			objects = append(objects, object)
		}
	}
	if len(objects) == 0 {
		t.Fatalf("config/%s has no %s", folder, kind)
	}
	return objects
}

// serviceMonitor has the fields that tie it to other objects.
type serviceMonitor struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Selector  metav1.LabelSelector
		Endpoints []struct {
			Port, Scheme  string
			Authorization struct{ Credentials corev1.SecretKeySelector }
			TLSConfig     struct{ ServerName string }
		}
	}
}

func TestServiceMonitorsFitTheirServices(t *testing.T) {
	for install, monitoring := range map[string]string{"hub": "monitoring", "hub-sharded": "monitoring", "spoke": "monitoring/spoke"} {
		t.Run(install, func(t *testing.T) {
			services, monitors := renderAll[corev1.Service](t, install, "Service"), renderAll[serviceMonitor](t, monitoring, "ServiceMonitor")
			if len(services) != len(monitors) {
				t.Fatalf("%d Services have %d ServiceMonitors", len(services), len(monitors))
			}
			// Both come sorted by name.
			for i := range services {
				expectToFit(t, monitoring, monitors[i], services[i])
			}
		})
	}
}

func expectToFit(t *testing.T, monitoring string, monitor serviceMonitor, service corev1.Service) {
	t.Helper()
	selector, err := metav1.LabelSelectorAsSelector(&monitor.Spec.Selector)
	must(t, err)
	if monitor.Metadata.Namespace != service.Namespace || !selector.Matches(labels.Set(service.Labels)) {
		t.Errorf("%q in namespace %s misses Service %s/%s", selector, monitor.Metadata.Namespace, service.Namespace, service.Name)
	}
	endpoint := monitor.Spec.Endpoints[0]
	if !slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == endpoint.Port }) {
		t.Errorf("the Service has no port %q", endpoint.Port)
	}
	if want := service.Name + "." + service.Namespace + ".svc"; endpoint.Scheme != "https" || endpoint.TLSConfig.ServerName != want {
		t.Errorf("it scrapes %s://%s, want https://%s", endpoint.Scheme, endpoint.TLSConfig.ServerName, want)
	}
	secret, account := render[corev1.Secret](t, monitoring, "Secret"), render[corev1.ServiceAccount](t, monitoring, "ServiceAccount")
	credentials := endpoint.Authorization.Credentials
	if credentials.Name != secret.Name || credentials.Key != corev1.ServiceAccountTokenKey || secret.Annotations[corev1.ServiceAccountNameKey] != account.Name {
		t.Errorf("%s is not the token of account %s", &credentials, account.Name)
	}
	// Prometheus names the job after the Service.
	if rules := render[prometheusRule](t, monitoring, "PrometheusRule"); !strings.Contains(string(rules.Spec), `job=\"`+service.Name+`\"`) {
		t.Errorf("no alert watches job %s", service.Name)
	}
}

// prometheusRule's spec is a rule file.
type prometheusRule struct{ Spec json.RawMessage }
