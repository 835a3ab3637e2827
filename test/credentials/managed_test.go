package credentials_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// overlayFlags are those of config/hub-managed-clusters.
var overlayFlags = []string{"--credentials-secret=" + reader, "--mirror-managed-clusters", "--managed-clusters"}

// tokenSpoke is a real API server that has config/reader applied.
type tokenSpoke struct {
	*controlplane.ControlPlane
	token string
}

func startTokenSpoke(t *testing.T, objects *fixture.Spoke) tokenSpoke {
	t.Helper()
	spoke := startSpoke(t, objects, nil)
	_, err := spoke.Kubectl(t.Context(), "apply", "--warnings-as-errors", "-f", program.InRepo("config", "reader", "account.yaml"))
	must(t, err)
	return tokenSpoke{spoke, configOf(t, kubeconfigOf(t, spoke, reader, reader)).BearerToken}
}

// secret is what a ManagedServiceAccount writes.
func (s tokenSpoke) secret() map[string][]byte {
	return map[string][]byte{"token": []byte(s.token), "ca.crt": s.Config.CAData}
}

func (s tokenSpoke) address(m *clusterv1.ManagedCluster) {
	m.Spec.ManagedClusterClientConfigs = []clusterv1.ClientConfig{{URL: s.Config.Host}}
}

func putSecret(t *testing.T, on *testbed.Hub, namespace string, data map[string][]byte) {
	t.Helper()
	must(t, client.IgnoreAlreadyExists(on.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})))
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: reader}, Data: data}
	if err := on.Client.Update(t.Context(), secret); err != nil {
		must(t, errors.Join(client.IgnoreNotFound(err), on.Client.Create(t.Context(), secret)))
	}
}

// managed is a test's handle on one ManagedCluster.
type managed struct {
	t    *testing.T
	hub  *testbed.Hub
	name string
}

func addManaged(t *testing.T, on *testbed.Hub, name string, changes ...func(*clusterv1.ManagedCluster)) managed {
	t.Helper()
	object := &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"vendor": "OpenShift"}}}
	for _, change := range changes {
		change(object)
	}
	must(t, client.IgnoreAlreadyExists(on.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})))
	must(t, on.Client.Create(t.Context(), object))
	return managed{t, on, name}
}

func (m managed) get() *clusterv1.ManagedCluster {
	m.t.Helper()
	object := &clusterv1.ManagedCluster{}
	must(m.t, m.hub.Client.Get(m.t.Context(), client.ObjectKey{Name: m.name}, object))
	return object
}

func (m managed) edit(change func(*clusterv1.ManagedCluster)) {
	m.t.Helper()
	before := m.get()
	after := before.DeepCopy()
	change(after)
	must(m.t, m.hub.Client.Patch(m.t.Context(), after, client.MergeFrom(before)))
}

func (m managed) await(check func(*clusterv1.ManagedCluster) error) {
	m.t.Helper()
	wait.Eventually(m.t, func() error {
		object := m.get()
		if err := check(object); err != nil {
			return fmt.Errorf("%s: %w\nreport: %.1500s", m.name, err, object.Annotations[wellknown.AnnotationReport])
		}
		return nil
	})
}

func (m managed) expect(want labels) {
	m.t.Helper()
	m.await(func(object *clusterv1.ManagedCluster) error { return testbed.LabelsOf(object.Labels).Check(want) })
}

func (m managed) expectExactly(want labels) {
	m.t.Helper()
	m.await(func(object *clusterv1.ManagedCluster) error {
		if diff := cmp.Diff(want, testbed.LabelsOf(object.Labels)); diff != "" {
			return fmt.Errorf("labels differ (-want +got):\n%s", diff)
		}
		return nil
	})
}

func (m managed) expectState(state report.State, text string) {
	m.t.Helper()
	m.await(func(object *clusterv1.ManagedCluster) error {
		got, err := report.Parse(object.Annotations[wellknown.AnnotationReport])
		if err == nil && (object.Labels[wellknown.LabelState] != string(state) || !strings.Contains(got.Message, text)) {
			err = fmt.Errorf("want state %s and a message with %q", state, text)
		}
		return err
	})
	expectNoCredential(m.t, m.get().Annotations[wellknown.AnnotationReport])
}

func (m managed) expectEvent(reason string) {
	m.t.Helper()
	wait.Eventually(m.t, func() error {
		var events eventsv1.EventList
		must(m.t, m.hub.Client.List(m.t.Context(), &events, client.MatchingFields{"regarding.kind": "ManagedCluster", "regarding.name": m.name}))
		if !slices.ContainsFunc(events.Items, func(e eventsv1.Event) bool { return e.Reason == reason }) {
			return fmt.Errorf("%s has no Event %s", m.name, reason)
		}
		return nil
	})
}
