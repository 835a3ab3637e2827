package testbed

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// Labels are the agent's labels with short keys: "state" for spokewatch.io/state, "zone/a" for
// zone.spokewatch.io/a, "zone-id/a" and "cause/A" likewise, and "hive" for Hive's label. In an expectation, "" means absent.
type Labels map[string]string

// LabelsOf picks out the agent's labels.
func LabelsOf(all map[string]string) Labels {
	shorten := strings.NewReplacer(wellknown.ZoneLabelPrefix, "zone/", wellknown.ZoneIDLabelPrefix, "zone-id/", wellknown.CauseLabelPrefix, "cause/", wellknown.Prefix, "", wellknown.HiveMinorUpgradeUnavailable, "hive")
	labels := Labels{}
	for key, value := range all {
		if wellknown.IsAgentLabel(key) {
			labels[shorten.Replace(key)] = value
		}
	}
	return labels
}

var unknownVerdicts = Labels{"upgrade-ready": "unknown", "patch-ready": "unknown", "replace-ready": "unknown"}

// With returns a copy with the changes made. An empty value removes its key. With any state but
// current, the verdicts are unknown.
func (l Labels) With(changes Labels) Labels {
	merged := maps.Clone(l)
	maps.Copy(merged, changes)
	if state := merged["state"]; state != "" && state != string(report.Current) {
		maps.Copy(merged, unknownVerdicts)
	}
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	return merged
}

// Check returns an error unless l has everything that want names.
func (l Labels) Check(want Labels) error {
	var errs []error
	for key, value := range want {
		if got, found := l[key]; got != value || found && value == "" {
			errs = append(errs, fmt.Errorf("label %s is %q, want %q", key, got, value))
		}
	}
	return errors.Join(errs...)
}

// Cluster is a test's handle on one ClusterDeployment. Its methods fail the test rather than return errors.
type Cluster struct {
	Key client.ObjectKey
	hub *Hub
	t   *testing.T
}

// In returns the same handle for a subtest.
func (c *Cluster) In(t *testing.T) *Cluster { return &Cluster{Key: c.Key, hub: c.hub, t: t} }

// Get reads the object from the API server.
func (c *Cluster) Get() *hivev1.ClusterDeployment {
	c.t.Helper()
	cd := &hivev1.ClusterDeployment{}
	Must(c.t, c.hub.Client.Get(c.t.Context(), c.Key, cd))
	return cd
}

// Labels reads the agent's labels.
func (c *Cluster) Labels() Labels { return LabelsOf(c.Get().Labels) }

// Await waits until the object passes the check, and returns it.
func (c *Cluster) Await(check func(*hivev1.ClusterDeployment) error) *hivev1.ClusterDeployment {
	c.t.Helper()
	var cd *hivev1.ClusterDeployment
	err := wait.Until(wait.Patience, func() error {
		cd = c.Get()
		return check(cd)
	})
	if err != nil {
		c.t.Fatalf("%s: %v\nreport: %.1500s", c.Key, err, cd.Annotations[wellknown.AnnotationReport])
	}
	return cd
}

// Expect waits until the labels named have the values given.
func (c *Cluster) Expect(want Labels) *hivev1.ClusterDeployment {
	c.t.Helper()
	return c.Await(func(cd *hivev1.ClusterDeployment) error { return LabelsOf(cd.Labels).Check(want) })
}

// ExpectExactly waits until the agent's labels are these and no others. With any state but current,
// the verdicts must be unknown.
func (c *Cluster) ExpectExactly(want Labels) *hivev1.ClusterDeployment {
	c.t.Helper()
	want = Labels{}.With(want)
	return c.Await(func(cd *hivev1.ClusterDeployment) error {
		if diff := cmp.Diff(want, LabelsOf(cd.Labels)); diff != "" {
			return fmt.Errorf("labels differ (-want +got):\n%s", diff)
		}
		return nil
	})
}

// ExpectAnnotation waits until the annotation is present with this value.
func (c *Cluster) ExpectAnnotation(key, want string) *hivev1.ClusterDeployment {
	c.t.Helper()
	return c.Await(func(cd *hivev1.ClusterDeployment) error {
		if got, found := cd.Annotations[key]; !found || got != want {
			return fmt.Errorf("annotation %s is %.200q (present: %t), want %.200q", key, got, found, want)
		}
		return nil
	})
}

// ExpectReport waits for a state with this reason, whose message holds the text given.
func (c *Cluster) ExpectReport(state report.State, reason, text string) report.Report {
	c.t.Helper()
	var got report.Report
	c.Await(func(cd *hivev1.ClusterDeployment) (err error) {
		got, err = report.Parse(cd.Annotations[wellknown.AnnotationReport])
		if err == nil && (got.State != state || cd.Labels[wellknown.LabelState] != string(state) || got.Reason != reason || !strings.Contains(got.Message, text)) {
			err = fmt.Errorf("want state %s, reason %s and a message with %q", state, reason, text)
		}
		return err
	})
	return got
}

// Report parses the annotation as it is now.
func (c *Cluster) Report() report.Report {
	c.t.Helper()
	annotation := c.Get().Annotations[wellknown.AnnotationReport]
	if strings.Contains(annotation, Canary) {
		c.t.Errorf("the report holds a credential: %s", annotation)
	}
	parsed, err := report.Parse(annotation)
	Must(c.t, err)
	return parsed
}

// Edit changes the object with a whole-object update, as Hive does.
func (c *Cluster) Edit(change func(*hivev1.ClusterDeployment)) {
	c.t.Helper()
	c.update(change, func(cd *hivev1.ClusterDeployment) error { return c.hub.Client.Update(c.t.Context(), cd) })
}

// EditStatus changes the object's status.
func (c *Cluster) EditStatus(change func(*hivev1.ClusterDeploymentStatus)) {
	c.t.Helper()
	c.update(func(cd *hivev1.ClusterDeployment) { change(&cd.Status) },
		func(cd *hivev1.ClusterDeployment) error { return c.hub.Client.Status().Update(c.t.Context(), cd) })
}

func (c *Cluster) update(change func(*hivev1.ClusterDeployment), save func(*hivev1.ClusterDeployment) error) {
	c.t.Helper()
	patiently := retry.DefaultRetry
	patiently.Steps = 100
	Must(c.t, retry.RetryOnConflict(patiently, func() error {
		cd := c.Get()
		for _, field := range []*map[string]string{&cd.Labels, &cd.Annotations} {
			if *field == nil {
				*field = map[string]string{}
			}
		}
		change(cd)
		return save(cd)
	}))
}

// Annotate sets one annotation.
func (c *Cluster) Annotate(key, value string) {
	c.t.Helper()
	c.Edit(func(cd *hivev1.ClusterDeployment) { cd.Annotations[key] = value })
}

// Unannotate removes one annotation.
func (c *Cluster) Unannotate(key string) {
	c.t.Helper()
	c.Edit(func(cd *hivev1.ClusterDeployment) { delete(cd.Annotations, key) })
}

// SetPower sets status.powerState.
func (c *Cluster) SetPower(state hivev1.ClusterPowerState) {
	c.t.Helper()
	c.EditStatus(func(status *hivev1.ClusterDeploymentStatus) { status.PowerState = state })
}

// SetKubeconfig creates or replaces the cluster's Secret.
func (c *Cluster) SetKubeconfig(kubeconfig []byte) {
	c.t.Helper()
	secret := fixture.KubeconfigSecret(c.Key.Namespace, c.Key.Name, kubeconfig)
	if err := c.hub.Client.Update(c.t.Context(), secret); err != nil {
		Must(c.t, client.IgnoreNotFound(err))
		Must(c.t, c.hub.Client.Create(c.t.Context(), secret))
	}
}

var tokens atomic.Int32

// Resync forces a fresh read, and returns the object as it was when the echo was first seen.
func (c *Cluster) Resync() *hivev1.ClusterDeployment {
	c.t.Helper()
	token := fmt.Sprintf("token-%d", tokens.Add(1))
	c.Annotate(wellknown.AnnotationResync, token)
	return c.ExpectAnnotation(wellknown.AnnotationResynced, token)
}

// Writes counts the agent's attempts to change the object, except those that lost a race with another writer.
// It includes every write that a client may have seen.
func (c *Cluster) Writes() int {
	c.t.Helper()
	Must(c.t, c.hub.audit.awaitAnswers(c.Key.Namespace))
	count, err := c.hub.CountRequests(func(r Request) bool {
		return r.IsClusterWrite() && r.Namespace == c.Key.Namespace && r.Name == c.Key.Name && r.Code != 409
	})
	Must(c.t, err)
	return count
}

// Events lists the object's Events, each as "Reason: note".
func (c *Cluster) Events() []string {
	c.t.Helper()
	var events eventsv1.EventList
	Must(c.t, c.hub.Client.List(c.t.Context(), &events, client.InNamespace(c.Key.Namespace), client.MatchingFields{"regarding.name": c.Key.Name}))
	var lines []string
	for _, event := range events.Items {
		if strings.Contains(event.Note, Canary) {
			c.t.Errorf("an Event holds a credential: %s", event.Note)
		}
		lines = append(lines, event.Reason+": "+event.Note)
	}
	return lines
}

// ExpectEvent waits for an Event with this reason, whose note holds the text given.
func (c *Cluster) ExpectEvent(reason, text string) {
	c.t.Helper()
	wait.Eventually(c.t, func() error {
		events := c.Events()
		if !slices.ContainsFunc(events, func(line string) bool { return strings.HasPrefix(line, reason+": ") && strings.Contains(line, text) }) {
			return fmt.Errorf("no %s Event with %q among %q", reason, text, events)
		}
		return nil
	})
}
