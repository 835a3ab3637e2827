package decide

import (
	"maps"
	"strings"
	"testing"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

const hiveKey = wellknown.HiveMinorUpgradeUnavailable

// scene is one cluster's metadata on the hub, and what the agent remembers of it.
type scene struct {
	t                   *testing.T
	labels, annotations map[string]string
	memory              Memory
	now                 time.Time

	// These describe the last step.
	wrote    bool
	reasons  []string
	decision *Decision
}

func newScene(t *testing.T) *scene {
	return &scene{t: t, labels: map[string]string{}, annotations: map[string]string{}, now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
}

func (s *scene) restart() { s.memory = Memory{} }

// see decides, and applies the patch as the hub would.
func (s *scene) see(seen Observation) *scene {
	s.t.Helper()
	s.now, s.wrote, s.reasons = s.now.Add(time.Minute), false, nil
	meta := &metav1.ObjectMeta{Namespace: "ns", Labels: s.labels, Annotations: s.annotations}
	c := &cluster.Cluster{Object: cluster.ObjectOf(schema.GroupVersionKind{}, meta)}
	decision, err := Decide(c, s.memory, seen, s.now)
	if err != nil {
		s.t.Fatal(err)
	}
	if s.decision = decision; decision == nil {
		return s
	}
	for _, notice := range decision.Notices {
		s.reasons = append(s.reasons, notice.Reason)
	}
	s.memory, s.wrote = decision.Memory.Written(), !decision.Change.Empty()
	apply(s.labels, decision.Change.Labels)
	apply(s.annotations, decision.Change.Annotations)
	return s
}

// mirror returns the labels of a ManagedCluster once the last decision is copied to it.
func (s *scene) mirror(labels map[string]string) map[string]string {
	apply(labels, s.decision.Mirror(&cluster.Object{Labels: labels}).Labels)
	return labels
}

func apply(to map[string]string, changes map[string]*string) {
	for key, value := range changes {
		if delete(to, key); value != nil {
			to[key] = *value
		}
	}
}

func (s *scene) report() report.Report {
	s.t.Helper()
	parsed, err := report.Parse(s.annotations[wellknown.AnnotationReport])
	if err != nil {
		s.t.Fatal(err)
	}
	return parsed
}

// expect checks labels given as "key=value key=", where "key=" must be absent. A key without a
// slash is under the agent's prefix.
func (s *scene) expect(want string) *scene {
	s.t.Helper()
	expectLabels(s.t, s.labels, want)
	return s
}

func expectLabels(t *testing.T, labels map[string]string, want string) {
	t.Helper()
	for key, value := range parseLabels(want) {
		if labels[key] != value {
			t.Errorf("%s is %q, want %q", key, labels[key], value)
		}
	}
}

func parseLabels(text string) map[string]string {
	labels := map[string]string{}
	for _, pair := range strings.Fields(text) {
		key, value, _ := strings.Cut(pair, "=")
		if !strings.Contains(key, "/") {
			key = wellknown.Prefix + key
		}
		labels[key] = value
	}
	return labels
}

// label edits labels by hand, in the notation of expect.
func (s *scene) label(edits string) *scene {
	maps.Copy(s.labels, parseLabels(edits))
	maps.DeleteFunc(s.labels, func(_, value string) bool { return value == "" })
	return s
}

// reading is a whole reading of a healthy cluster in zone a, with the changes made.
func reading(changes ...func(*Observation)) Observation {
	seen := Observation{Snapshot: fleet.Snapshot{Session: 1}}
	seen.Condition = observe.Condition{State: report.Current, Reason: "AllSourcesRead"}
	for _, change := range append([]func(*Observation){running("4.18.9", "", ""), inZones("a", "a", "a"), withHealthyMembers(3)}, changes...) {
		change(&seen)
	}
	return seen
}

func running(version, blocker, message string) func(*Observation) {
	object := &configv1.ClusterVersion{}
	object.Status.Desired.Version = version
	if blocker != "" {
		object.Status.Conditions = []configv1.ClusterOperatorStatusCondition{{Type: configv1.OperatorUpgradeable, Status: configv1.ConditionFalse, Reason: blocker, Message: message}}
	}
	return func(seen *Observation) { seen.Upgrade, seen.OperatorsRead = new(upgrade.Decide(object)), true }
}

func blocked(reason, message string) func(*Observation) { return running("4.18.9", reason, message) }

func fromCluster(id string) func(*Observation) {
	return func(seen *Observation) { seen.ClusterID = &id }
}

func inZones(zones ...string) func(*Observation) {
	return func(seen *Observation) {
		seen.Zones = &zone.Cluster{}
		for _, name := range zones {
			seen.Zones.Nodes = append(seen.Zones.Nodes, zone.Node{Zone: name, Etcd: true})
		}
	}
}

func withHealthyMembers(healthy int) func(*Observation) {
	return func(seen *Observation) {
		seen.Etcd = new(etcd.Decide(etcd.Cluster{Operator: etcd.Operator{Members: 3, Healthy: healthy}}))
	}
}

// trouble is an observation with no facts.
func trouble(state report.State, reason string, changes ...func(*Observation)) Observation {
	var seen Observation
	seen.Condition = observe.Condition{State: state, Reason: reason}
	for _, change := range changes {
		change(&seen)
	}
	return seen
}

func tentative(seen *Observation) { seen.Tentative = true }

func forced(seen *Observation) { seen.Forced = true }

func partial(seen *Observation) {
	seen.State, seen.Reason, seen.Zones = report.Partial, "Forbidden", nil
}
