package alerts_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/ingress"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func status(code int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.Header.Get("Authorization"), code) })
}

func body(text string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) })
}

func TestARouteThatFailsGivesNoVerdictAndEndsNoCause(t *testing.T) {
	s := newScene(t)
	s.agent()
	for i, fault := range []struct {
		says   string
		answer http.Handler
	}{
		{"HTTP 401", status(http.StatusUnauthorized)},
		{"HTTP 403", status(http.StatusForbidden)},
		{"HTTP 404", status(http.StatusNotFound)},
		{"HTTP 503", status(http.StatusServiceUnavailable)},
		{"redirect", http.RedirectHandler("/oauth/start", http.StatusFound)},
		{"not valid JSON", body("<html>")},
		{"has warnings", ingress.Partial(ingress.Watchdog)},
		{"lacks Watchdog", ingress.Firing()},
	} {
		// Each has a cluster of its own, since a cluster's fourth resync in a row has to wait.
		s.stack.Serve(ingress.Firing(ingress.Watchdog))
		cluster := s.Add(fmt.Sprint("c", i), reader)
		cluster.Expect(ready)
		s.resync(cluster, fault.answer, unknown)
		expectUnchecked(cluster, fault.says)
		s.resync(cluster, ingress.Firing(ingress.Watchdog, ingress.Critical("etcdNoLeader")), heldBack)
		s.resync(cluster, fault.answer, heldBack)
		expectUnchecked(cluster, fault.says)
		if strings.Contains(fmt.Sprint(cluster.Get().Annotations), tokenOf(t, reader)) {
			t.Error("the report holds the token")
		}
	}
}

func (s *scene) resync(cluster *testbed.Cluster, answer http.Handler, want labels) {
	s.t.Helper()
	s.stack.Serve(answer)
	must(s.t, testbed.LabelsOf(cluster.Resync().Labels).Check(want))
}

func TestAPartialAnswerAddsAlertsAndEndsNone(t *testing.T) {
	s := newScene(t)
	s.stack.Serve(ingress.Firing(ingress.Watchdog, ingress.Critical("etcdNoLeader")))
	s.agent()
	cluster := s.Add("c", reader)
	cluster.Expect(heldBack)
	s.resync(cluster, ingress.Partial(ingress.Critical("etcdHighFsyncDurations")), heldBack)
	if got := firing(cluster); !slices.Equal(got, []string{"etcdHighFsyncDurations", "etcdNoLeader"}) {
		t.Errorf("the cause names %q", got)
	}
}

func TestARouteThatComesIsFoundAndOneThatGoesEndsTheCause(t *testing.T) {
	s := newScene(t)
	s.stack.Serve(ingress.Firing(ingress.Watchdog, ingress.Critical("etcdNoLeader")))
	must(t, spoke.Client.Delete(t.Context(), s.stack.Route()))
	s.agent("--refresh-interval=1s")
	cluster := s.Add("c", reader)
	cluster.Expect(ready)
	must(t, fixture.Put(t.Context(), spoke.Client, s.stack.Route()))
	cluster.Expect(heldBack)
	must(t, spoke.Client.Delete(t.Context(), s.stack.Route()))
	s.awaitRequests(2)                                   // While the host answers, a refresh is the query alone, with no look-up.
	s.stack.Serve(status(http.StatusServiceUnavailable)) // A router says this of a host that it does not know.
	cluster.Expect(ready)
}

func TestWhoMayVouchForTheRouter(t *testing.T) {
	s := newScene(t)
	public, roots := ingress.NewAuthority(), filepath.Join(t.TempDir(), "roots.pem")
	must(t, os.WriteFile(roots, public.PEM(), 0o600))
	s.env = append(s.env, "SSL_CERT_FILE="+roots)
	s.agent("--refresh-interval=1s")
	cluster := s.Add("c", reader)
	cluster.Expect(ready)

	// The agent must look the chain up again, and the chain has no root.
	rotated := ingress.NewAuthority().Intermediate()
	s.stack.SignedBy(rotated)
	expectUnchecked(cluster, "is not trusted")
	before := s.stack.Requests()
	if cluster.Resync(); s.stack.Requests() > before {
		t.Error("the token was sent to a router that nobody vouches for")
	}
	must(t, s.stack.Publish(t.Context(), rotated))
	cluster.Expect(ready)

	s.stack.SignedBy(public.Intermediate())
	cluster.Resync()
	must(t, cluster.Labels().Check(ready))
	must(t, spoke.Client.Delete(t.Context(), ingress.Chain()))
	cluster.Resync()
	must(t, cluster.Labels().Check(ready))
}

func TestOnlyAnAdmittedHostIsAsked(t *testing.T) {
	s := newScene(t)
	route := s.stack.Route()
	route.Status.Ingress[0].Conditions[0].Status = corev1.ConditionFalse
	must(t, fixture.Put(t.Context(), spoke.Client, route))
	s.agent()
	cluster := s.Add("c", reader)
	if expectUnchecked(cluster, "no router has admitted"); s.stack.Requests() > 0 {
		t.Error("the token was sent to a host that the router had refused")
	}

	// The first router is one that the hub cannot reach.
	route = s.stack.Route()
	route.Status.Ingress = append([]routev1.RouteIngress{{Host: "thanos-querier.private.test", RouterName: "private"}}, route.Status.Ingress...)
	must(t, fixture.Put(t.Context(), spoke.Client, route))
	cluster.Resync()
	must(t, cluster.Labels().Check(ready))
}

func TestAnAlertsTextStaysText(t *testing.T) {
	s := newScene(t)
	s.stack.Serve(ingress.Firing(ingress.Watchdog, ingress.Critical("Red\x1b[31m\nyes: ready"), ingress.Critical("$(reboot),AdminAck"), ingress.Critical(strings.Repeat("long", 1000))))
	s.agent()
	s.Add("c", reader).Expect(heldBack)
	output := s.onHub("check c", 3, "Red") + s.onHub("status c", 0, "Red") + s.onHub("upgrades -o wide", 0, "Red")
	for _, bad := range []string{"\x1b", "\nyes", "AlertFiring:$(", strings.Repeat("long", 100)} {
		if strings.Contains(output, bad) {
			t.Errorf("found %q in:\n%s", bad, output)
		}
	}
}

func (s *scene) awaitRequests(more int) {
	s.t.Helper()
	want := s.stack.Requests() + more
	wait.Eventually(s.t, func() error {
		if got := s.stack.Requests(); got < want {
			return fmt.Errorf("the Route has had %d requests, want %d", got, want)
		}
		return nil
	})
}

func (s *scene) awaitNoConnection() {
	s.t.Helper()
	wait.Eventually(s.t, func() error {
		if open := s.stack.Open(); open > 0 {
			return fmt.Errorf("the Route has %d open connections", open)
		}
		return nil
	})
}

func TestAnAlertThatFlapsWritesNothing(t *testing.T) {
	s := newScene(t)
	up := ingress.Firing(ingress.Watchdog, ingress.Critical("etcdNoLeader"))
	s.stack.Serve(up)
	s.agent("--refresh-interval=1s", "--settle=2m")
	cluster := s.Add("c", reader)
	cluster.Expect(heldBack)
	elsewhere := ingress.Critical("etcdNoLeader")
	elsewhere["namespace"] = "kube-system"
	cluster.ExpectQuiet(0, func() {
		for _, answer := range []http.Handler{ingress.Firing(ingress.Watchdog), ingress.Firing(elsewhere, ingress.Watchdog), up} {
			s.stack.Serve(answer)
			s.awaitRequests(2)
		}
	})
	s.awaitNoConnection()
}

func TestARouteThatHangsDelaysNoOtherSourceOrCluster(t *testing.T) {
	wait.Slow(t, "it waits for requests to time out")
	s := newScene(t)
	s.agent("--refresh-interval=1s", "--unreachable-after=5s")
	cluster := s.Add("c", reader)
	cluster.Expect(ready)
	s.stack.Serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	s.awaitRequests(1)

	healthy := fixture.ThreeZone().Offered("4.18.12", "4.19.3")
	s.Add("other", s.Simulate(healthy).Kubeconfig()).Expect(ready)
	must(t, fixture.ThreeZone().Offered("4.18.12", "4.19.3").WithOperator("dns", configv1.OperatorAvailable, configv1.ConditionFalse, "Broken").Apply(t.Context(), spoke.Client))
	cluster.Expect(labels{"cause/OperatorUnhealthy": "act"})
	if unchecked := cluster.Report().Readiness.Unchecked; len(unchecked) > 0 {
		t.Errorf("the operator's trouble waited for the Route's: %v", unchecked)
	}
	must(t, healthy.Apply(t.Context(), spoke.Client))
	expectUnchecked(cluster, "timed out", "port 443")
	cluster.Expect(unknown)

	s.stack.Serve(ingress.Firing(ingress.Watchdog))
	cluster.Expect(ready)
	s.awaitNoConnection()
}
