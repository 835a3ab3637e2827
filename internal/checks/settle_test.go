package checks_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"pgregory.net/rapid"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/clusterversion"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/quorum"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/seeded"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var dawn = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// follower is what an agent hands from one decision to the next.
type follower struct {
	findings       checks.Findings
	settings       checks.Settings
	status         *readiness.Status
	now, lookAgain time.Time
}

func newFollower() *follower {
	return &follower{now: dawn, settings: checks.Settings{Policy: checks.Policy{Settle: checks.DefaultSettle}}}
}

// see decides and publishes. The unread sources fail, and the status goes through JSON as the report does.
func (f *follower) see(facts source.Facts, unread ...*source.Source) *readiness.Status {
	has := func(s *source.Source) bool { return !slices.Contains(unread, s) }
	f.settings.Unchecked = map[readiness.SourceName]string{}
	for _, s := range unread {
		f.settings.Unchecked[s.Name] = "It is forbidden."
	}
	reading := checks.Reading{Facts: &facts, Has: has, Now: f.now}
	f.findings.Note(reading, has)
	f.status, f.lookAgain = f.findings.Decide(f.status, reading, f.settings)
	f.findings.Written(f.status, f.now)
	encoded, err := json.Marshal(f.status)
	if f.status = nil; err != nil || json.Unmarshal(encoded, &f.status) != nil {
		panic(err)
	}
	return f.status
}

func (f *follower) restart(labels map[string]string) { f.findings = checks.Inherit(f.status, labels) }

// verdictsAndCauses gives both verdicts, and then the causes.
func verdictsAndCauses(s *readiness.Status) string {
	text := fmt.Sprint(s.Upgrade.Ready, " ", s.Patch.Ready)
	for _, cause := range s.Causes {
		text += " " + string(cause.Name)
	}
	return text
}

func operatorThatIsNot(name, kind string) source.Operator {
	return source.Operator{Name: name, Conditions: source.Conditions{{Type: kind, Status: metav1.ConditionFalse, Since: dawn.Add(-time.Hour)}}}
}

// troubledBy is a 4.18 cluster with releases of both kinds on offer, on which these causes hold.
func troubledBy(causes ...readiness.Name) source.Facts {
	facts := source.Facts{Topology: configv1.HighlyAvailableTopologyMode, Etcd: quorum.Operator{Members: 3, Healthy: 3}}
	version := &configv1.ClusterVersion{Spec: configv1.ClusterVersionSpec{Channel: "stable-4.19"}}
	version.Status.History = []configv1.UpdateHistory{{State: configv1.CompletedUpdate, Version: "4.18.9"}}
	version.Status.AvailableUpdates = []configv1.Release{{Version: "4.18.10"}, {Version: "4.19.3"}}
	set := func(kind configv1.ClusterStatusConditionType, status configv1.ConditionStatus) {
		version.Status.Conditions = append(version.Status.Conditions, configv1.ClusterOperatorStatusCondition{Type: kind, Status: status})
	}
	for _, cause := range causes {
		switch cause {
		case checks.AdminAck:
			facts.Gates = []source.Gate{{Key: "ack-4.18-look"}}
		case checks.OperatorNotUpgradeable:
			facts.Operators = append(facts.Operators, operatorThatIsNot("storage", "Upgradeable"))
		case checks.Overrides:
			version.Spec.Overrides = []configv1.ComponentOverride{{Name: "console", Unmanaged: true}}
		case checks.NotUpgradeable:
			set("Upgradeable", "False")
		case checks.Updating:
			set("Progressing", "True")
		case checks.Failing:
			set("Failing", "True")
		case checks.ReleaseRejected:
			set("ReleaseAccepted", "False")
		case checks.OperatorUnhealthy:
			facts.Operators = append(facts.Operators, operatorThatIsNot("dns", "Available"))
		case checks.PoolUpdating:
			facts.Pools = append(facts.Pools, source.Pool{Name: "worker", Behind: true})
		case checks.PoolPaused:
			facts.Pools = append(facts.Pools, source.Pool{Name: "infra", Paused: true})
		case checks.PoolDegraded:
			facts.Pools = append(facts.Pools, source.Pool{Name: "gpu", Conditions: source.Conditions{{Type: "Degraded", Status: "True"}}})
		case checks.EtcdUnhealthy:
			facts.Etcd.Healthy = 2
		case checks.RemovedAPIs:
			facts.APIs.Called = []source.CalledAPI{{Name: "old.v1beta1.example.com", RemovedIn: release.Minor{X: 1, Y: 32}, Callers: "alice"}}
		}
	}
	facts.Version = clusterversion.Read(version)
	return facts
}

func TestHowACauseSettles(t *testing.T) {
	healthy, unhealthy := troubledBy(), troubledBy(checks.OperatorUnhealthy)
	type step struct {
		second int
		facts  source.Facts
		want   string
		// lookAgain is a second too. A look that finds nothing new costs nothing, so 0 allows any.
		lookAgain int
	}
	const held = "false false OperatorUnhealthy"
	for name, steps := range map[string][]step{
		"it stays for two minutes":      {{0, unhealthy, held, 0}, {10, healthy, held, 130}, {129, healthy, held, 130}, {130, healthy, "true true", 0}},
		"a flap begins the wait afresh": {{0, unhealthy, held, 0}, {10, healthy, held, 130}, {100, unhealthy, held, 0}, {110, healthy, held, 230}},
		"it still explains Upgradeable": {
			{0, troubledBy(checks.AdminAck, checks.NotUpgradeable), "false true AdminAck", 0},
			{10, troubledBy(checks.NotUpgradeable), "false true AdminAck", 130},
			{130, troubledBy(checks.NotUpgradeable), "false true NotUpgradeable", 0},
		},
	} {
		f := newFollower()
		for _, step := range steps {
			f.now = dawn.Add(time.Duration(step.second) * time.Second)
			got, lookAgain := verdictsAndCauses(f.see(step.facts)), int(max(0, f.lookAgain.Sub(dawn)).Seconds())
			if got != step.want || step.lookAgain != 0 && lookAgain != step.lookAgain {
				t.Errorf("%s, at %d s: %q and a look at %d s, want %q and %d", name, step.second, got, lookAgain, step.want, step.lookAgain)
			}
		}
	}
}

func TestASubjectIsNamedAtOnceAndGoesWhenItHasSettled(t *testing.T) {
	f := newFollower()
	for _, step := range []struct {
		second     int
		down, want string
	}{{0, "a", "a"}, {10, "a b", "a b"}, {20, "b", "a b"}, {139, "b", "a b"}, {140, "b", "b"}, {150, "b c d e f g", "b c d e f more"}} {
		facts := troubledBy()
		for name := range strings.FieldsSeq(step.down) {
			facts.Operators = append(facts.Operators, operatorThatIsNot(name, "Available"))
		}
		f.now = dawn.Add(time.Duration(step.second) * time.Second)
		cause := f.see(facts).Cause(checks.OperatorUnhealthy)
		var got []string
		for _, subject := range cause.Subjects {
			got = append(got, subject.Name)
		}
		if cause.More {
			got = append(got, "more")
		}
		if strings.Join(got, " ") != step.want {
			t.Errorf("at %d s: %q, want %q", step.second, got, step.want)
		}
	}
}

// rules is what is known of each cause without the product's table.
var rules = map[readiness.Name]struct {
	source             *source.Source
	minorOnly, refuses bool
}{
	checks.AdminAck:               {source.Gates, true, true},
	checks.OperatorNotUpgradeable: {source.ClusterOperators, true, true},
	checks.Overrides:              {source.ClusterVersion, false, true},
	checks.NotUpgradeable:         {source.ClusterVersion, true, true},
	checks.Updating:               {source.ClusterVersion, false, true},
	checks.Failing:                {source: source.ClusterVersion},
	checks.ReleaseRejected:        {source: source.ClusterVersion},
	checks.OperatorUnhealthy:      {source: source.ClusterOperators},
	checks.PoolUpdating:           {source: source.Pools},
	checks.PoolPaused:             {source: source.Pools},
	checks.PoolDegraded:           {source: source.Pools},
	checks.EtcdUnhealthy:          {source: source.Etcd},
	checks.RemovedAPIs:            {source.APIs, true, false},
}

var anyCause = rapid.SampledFrom(slices.Sorted(maps.Keys(rules)))

func anyUnread(t *rapid.T) []*source.Source {
	return slices.DeleteFunc([]*source.Source{source.ClusterOperators, source.Pools, source.Gates, source.APIs}, func(s *source.Source) bool {
		return rapid.IntRange(0, 9).Draw(t, string(s.Name)) != 5
	})
}

func TestAVerdictIsTrueOnlyWhenNothingStandsAgainstIt(t *testing.T) {
	permits := 0
	rapid.Check(t, func(t *rapid.T) {
		f := newFollower()
		f.see(troubledBy())
		for range 12 {
			causes, accepted, unread := rapid.SliceOfN(anyCause, 0, 2).Draw(t, "causes"), anyCause.Draw(t, "accepted"), anyUnread(t)
			f.now = f.now.Add(rapid.SampledFrom([]time.Duration{time.Second, 40 * time.Second, 3 * time.Minute}).Draw(t, "gap"))
			f.settings.Resync = rapid.IntRange(0, 9).Draw(t, "resync") == 5
			f.settings.Annotations = map[string]string{wellknown.AnnotationAccept: string(accepted)}
			if rapid.Bool().Draw(t, "restart") {
				f.restart(nil)
			}
			after := f.see(troubledBy(causes...), unread...)
			for _, kind := range []readiness.Kind{readiness.Minor, readiness.Patch} {
				if after.Answer(kind).Ready != readiness.Ready {
					continue
				}
				permits++
				for cause, rule := range rules {
					mayHold := slices.Contains(causes, cause) || slices.Contains(unread, rule.source)
					if mayHold && (kind == readiness.Minor || !rule.minorOnly) && (rule.refuses || cause != accepted) {
						t.Fatalf("%s is true though %s may hold", kind, cause)
					}
				}
			}
		}
	})
	if permits < 100 {
		t.Errorf("only %d verdicts were true", permits)
	}
}

func TestARestartOverTheSameFactsChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, facts, unread := newFollower(), troubledBy(rapid.SliceOfN(anyCause, 0, 3).Draw(t, "causes")...), anyUnread(t)
		f.see(facts)
		f.now = f.now.Add(time.Hour)
		want := f.see(facts, unread...)
		f.now = f.now.Add(time.Hour)
		f.restart(nil)
		if diff := cmp.Diff(want, f.see(facts, unread...)); diff != "" {
			t.Fatalf("(-before +after):\n%s", diff)
		}
	})
}

func TestWhateverTheLastStatusHeldAResyncReplacesIt(t *testing.T) {
	word := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"true", "stalled", "nodes", "rejected", "accepted", strings.Repeat("x", 3000)}))
	rapid.Check(t, func(t *rapid.T) {
		last := &readiness.Status{Channel: word.Draw(t, "channel"), UpdateState: readiness.UpdateState(word.Draw(t, "state"))}
		last.Upgrade.Ready, last.Upgrade.Target = readiness.Verdict(word.Draw(t, "verdict")), word.Draw(t, "target")
		for _, name := range rapid.SliceOf(rapid.OneOf(anyCause, rapid.Just[readiness.Name]("Made up"))).Draw(t, "causes") {
			last.Causes = append(last.Causes, readiness.Cause{Name: name, Handling: readiness.Handling(word.Draw(t, "handling")), Subjects: []readiness.Subject{{Name: word.Draw(t, "subject")}}})
			last.Unchecked = append(last.Unchecked, readiness.Unchecked{Source: source.Pools.Name, Problem: word.Draw(t, "problem")})
		}
		f, fresh := newFollower(), newFollower()
		f.status = last
		f.restart(nil)
		for _, status := range []*readiness.Status{f.see(source.Facts{}, source.All...), f.see(troubledBy(anyCause.Draw(t, "cause")), anyUnread(t)...)} {
			whole := report.Report{Schema: report.Schema, State: report.Current, Readiness: status}
			_, err := whole.Encode()
			if errs := metav1validation.ValidateLabels(whole.Labels(), nil); len(errs) > 0 || err != nil {
				t.Fatalf("%v, %v", errs, err)
			}
		}
		f.settings.Resync = true
		if diff := cmp.Diff(fresh.see(troubledBy()), f.see(troubledBy())); diff != "" {
			t.Fatalf("(-new cluster +this one):\n%s", diff)
		}
	})
}
