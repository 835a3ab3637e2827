package readiness_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"pgregory.net/rapid"

	"github.com/spokewatch/spokewatch/internal/seeded"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

func TestMain(m *testing.M) { seeded.Main(m) }

var (
	anyCause = rapid.SampledFrom(readiness.Names())
	kinds    = []readiness.Kind{readiness.Minor, readiness.Patch}
)

// How a source is doing.
const (
	read = iota
	pending
	failing
	forbidden
	onlyListed
)

// moment is a cluster in trouble, seen through sources that may be in trouble too.
type moment struct {
	causes   []readiness.Name
	sources  map[readiness.SourceName]int
	facts    readiness.Facts
	settings readiness.Settings
}

func afflict[T any](t *rapid.T, m *moment, name readiness.SourceName, source *readiness.Source[T]) {
	switch m.sources[name] = max(read, rapid.IntRange(-20, onlyListed).Draw(t, string(name))); m.sources[name] {
	case pending:
		*source = readiness.Source[T]{}
	case failing:
		*source = readiness.Source[T]{Problem: "It timed out.", Passing: true}
	case forbidden:
		*source = readiness.Source[T]{Problem: "It is forbidden."}
	case onlyListed:
		source.Problem = "Its watch is forbidden."
	}
}

func seldom(t *rapid.T, what string) bool { return rapid.IntRange(0, 9).Draw(t, what) == 5 }

func anyMoment(t *rapid.T) moment {
	m := moment{causes: rapid.SliceOfN(anyCause, 0, 2).Draw(t, "causes"), sources: map[readiness.SourceName]int{}}
	m.facts, m.settings = troubledBy(m.causes...), defaults()
	m.settings.Current, m.settings.Resync = !seldom(t, "not current"), seldom(t, "resync")
	m.settings.Accept = rapid.SliceOfN(anyCause, 0, 2).Draw(t, "accepted")
	afflict(t, &m, readiness.OperatorsSource, &m.facts.Operators)
	afflict(t, &m, readiness.PoolsSource, &m.facts.Pools)
	afflict(t, &m, readiness.GatesSource, &m.facts.Gates)
	afflict(t, &m, readiness.BudgetsSource, &m.facts.Budgets)
	afflict(t, &m, readiness.APIsSource, &m.facts.APIs)
	if seldom(t, "no ClusterVersion") {
		m.facts.Version, m.sources[readiness.VersionSource] = nil, pending
	}
	if seldom(t, "no nodes") {
		m.facts.Nodes, m.sources[readiness.NodesSource] = nil, pending
	}
	return m
}

// expected is what is known of each cause without the product's code.
var expected = map[readiness.Name]struct {
	source            readiness.SourceName
	minorOnly, refuse bool
}{
	readiness.AdminAck:               {readiness.GatesSource, true, true},
	readiness.OperatorNotUpgradeable: {readiness.OperatorsSource, true, true},
	readiness.Overrides:              {readiness.VersionSource, false, true},
	readiness.NotUpgradeable:         {readiness.VersionSource, true, true},
	readiness.Updating:               {readiness.VersionSource, false, true},
	readiness.Failing:                {source: readiness.VersionSource},
	readiness.ReleaseRejected:        {source: readiness.VersionSource},
	readiness.OperatorUnhealthy:      {source: readiness.OperatorsSource},
	readiness.PoolUpdating:           {source: readiness.PoolsSource},
	readiness.PoolPaused:             {source: readiness.PoolsSource},
	readiness.PoolDegraded:           {source: readiness.PoolsSource},
	readiness.NodeNotReady:           {source: readiness.NodesSource},
	readiness.EtcdUnhealthy:          {source: readiness.EtcdSource},
	readiness.DrainBlocked:           {source: readiness.BudgetsSource},
	readiness.RemovedAPIs:            {readiness.APIsSource, true, false},
}

func (m moment) tells(cause readiness.Name) bool {
	source := expected[cause].source
	needsVersion := source == readiness.GatesSource || source == readiness.APIsSource
	return (m.sources[source] == read || m.sources[source] == onlyListed) && (!needsVersion || m.facts.Version != nil)
}

func TestAVerdictIsTrueOnlyWhenNothingStandsAgainstIt(t *testing.T) {
	permits := 0
	rapid.Check(t, func(t *rapid.T) {
		c := newCluster()
		c.see(troubledBy(), defaults())
		unreadSince := map[readiness.SourceName]time.Time{}
		for range 12 {
			m, before := anyMoment(t), c.status
			c.now = c.now.Add(rapid.SampledFrom([]time.Duration{time.Second, 40 * time.Second, 3 * time.Minute}).Draw(t, "gap"))
			after := c.see(m.facts, m.settings)
			for source := range unreadSince {
				if m.sources[source] == read {
					delete(unreadSince, source)
				}
			}
			for source, state := range m.sources {
				if _, known := unreadSince[source]; !known && state != read {
					unreadSince[source] = c.now
				}
			}
			for _, kind := range kinds {
				verdict := after.Answer(kind).Ready
				if !m.settings.Current && verdict != readiness.Unknown {
					t.Fatalf("%s is %s in a state that is not current", kind, verdict)
				}
				if verdict != readiness.Ready {
					continue
				}
				permits++
				for _, cause := range m.causes {
					rule := expected[cause]
					if m.tells(cause) && (kind == readiness.Minor || !rule.minorOnly) && (rule.refuse || !slices.Contains(m.settings.Accept, cause)) {
						t.Fatalf("%s is true with %s", kind, cause)
					}
				}
				for source, since := range unreadSince {
					needed := kind == readiness.Minor || source != readiness.GatesSource && source != readiness.APIsSource
					stands := m.sources[source] <= failing && before.Answer(kind).Ready == readiness.Ready && !m.settings.Resync && c.now.Sub(since) < time.Minute
					if needed && !stands {
						t.Fatalf("%s is true though %s has been unread for %s", kind, source, c.now.Sub(since))
					}
				}
			}
			for _, cause := range before.Causes {
				// Another cause takes over from NotUpgradeable, whose own source then does not matter.
				if !m.tells(cause.Name) && after.Cause(cause.Name) == nil && cause.Name != readiness.NotUpgradeable {
					t.Fatalf("%s went while its source was not read", cause.Name)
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
		c, m := newCluster(), anyMoment(t)
		m.settings.Resync = false
		c.see(m.facts, m.settings)
		c.now = c.now.Add(time.Hour)
		want := c.see(m.facts, m.settings)
		c.timers, c.now = nil, c.now.Add(time.Hour)
		for _, facts := range []readiness.Facts{{}, m.facts} {
			if diff := cmp.Diff(want, c.see(facts, m.settings)); diff != "" {
				t.Fatalf("(-before +after):\n%s", diff)
			}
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
			last.Unchecked = append(last.Unchecked, readiness.Unchecked{Source: expected[name].source, Problem: word.Draw(t, "problem")})
		}
		c, m := &cluster{status: last, now: start}, anyMoment(t)
		for _, status := range []*readiness.Status{last, c.see(readiness.Facts{}, m.settings), c.see(m.facts, m.settings)} {
			bare, err := json.Marshal(status.Shed(readiness.Bare))
			if errs := metav1validation.ValidateLabels(status.Labels(), nil); len(errs) > 0 || err != nil || len(bare) > 4<<10 {
				t.Fatalf("%v, %v, %d bytes", errs, err, len(bare))
			}
		}
		resync := defaults()
		resync.Resync = true
		if diff := cmp.Diff(newCluster().see(troubledBy(), resync), c.see(troubledBy(), resync)); diff != "" {
			t.Fatalf("(-new cluster +this one):\n%s", diff)
		}
	})
}

func TestLessDetailKeepsEveryLabelAndVerdict(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		facts := troubledBy(rapid.SliceOf(anyCause).Draw(t, "causes")...)
		facts.Topology = new(rapid.SampledFrom([]configv1.TopologyMode{"", configv1.SingleReplicaTopologyMode, configv1.ExternalTopologyMode}).Draw(t, "topology"))
		whole := newCluster().see(facts, defaults())
		for _, detail := range []readiness.Detail{readiness.Brief, readiness.Terse, readiness.Bare} {
			if shed := whole.Shed(detail); !cmp.Equal(whole.Labels(), shed.Labels()) || shed.Upgrade.Ready != whole.Upgrade.Ready || shed.Patch.Ready != whole.Patch.Ready {
				t.Fatalf("at detail %d: %+v", detail, shed)
			}
		}
	})
}
