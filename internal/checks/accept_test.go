package checks

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// trial is one agent's view of one cluster, whose sources have all been read unless they are in unread.
type trial struct {
	source.Facts
	t        *testing.T
	findings Findings
	last     *readiness.Status
	now, due time.Time
	accept   string
	unread   map[readiness.SourceName]string
}

func newTrial(t *testing.T) *trial {
	tr := &trial{t: t, now: time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)}
	tr.Topology, tr.Etcd.Members, tr.Etcd.Healthy = "HighlyAvailable", 3, 3
	tr.Version.Minor, tr.Version.Patch = offering("4.19.3"), offering("4.18.12")
	return tr
}

func (tr *trial) has(s *source.Source) bool { return tr.unread[s.Name] == "" }

func (tr *trial) read() {
	tr.findings.Note(Reading{Facts: &tr.Facts, Has: tr.has, Now: tr.now}, tr.has)
}

// after lets time pass, and then reads, decides and publishes.
func (tr *trial) after(d time.Duration) *readiness.Status {
	tr.now = tr.now.Add(d)
	tr.read()
	tr.last, tr.due = tr.findings.Decide(tr.last, Reading{Facts: &tr.Facts, Has: tr.has, Now: tr.now}, Settings{
		Policy: Policy{Settle: DefaultSettle, StallAfter: DefaultStallAfter}, Annotations: map[string]string{wellknown.AnnotationAccept: tr.accept}, Unchecked: tr.unread,
	})
	tr.findings.Written(tr.last, tr.now)
	return tr.last
}

func (tr *trial) restart() { tr.findings = Inherit(tr.last, nil) }

// expect compares the verdict on a minor upgrade, and each cause with its handling and subjects.
func (tr *trial) expect(d time.Duration, want string) {
	tr.t.Helper()
	got := string(tr.after(d).Upgrade.Ready)
	for _, cause := range tr.last.Causes {
		got += fmt.Sprintf(" %s=%s", cause.Name, cause.Handling)
		for _, s := range cause.Subjects {
			got += " " + s.Name
		}
	}
	if got != want {
		tr.t.Errorf("got %q, want %q", got, want)
	}
}

func (tr *trial) pause(pools ...string) {
	tr.Pools = nil
	for _, name := range pools {
		tr.Pools = append(tr.Pools, source.Pool{Name: name, Paused: true})
	}
}

func TestEntriesAreReadAsPeopleWriteThem(t *testing.T) {
	for list, problem := range map[string]string{
		"PoolPaused:canary":                          "",
		"\uFEFF PoolPaused:canary ,\r\n Failing\r\n": "",
		"Failing PoolPaused : can* @ 2027-01-31":     "",
		"PoolPaused:":                                "needs a subject",
		"PoolPaused:can?ry":                          "needs a subject",
		"PoolPaused:canary@":                         "needs a date",
		"PoolPaused@2027-02-30":                      "needs a date",
		"PoolPaused:canary@31.01.2027":               "needs a date",
		"PoolPaused canary":                          `"canary" is not a cause, which voids "PoolPaused canary"`,
		"poolpaused:canary":                          "but PoolPaused is",
		"PoolPaused:master":                          "would hang",
		"AdminAck:ack-4.18-x":                        "would refuse",
		"*":                                          "is not a cause",
		strings.Repeat("PoolPaused,", maxAcceptEntries+1): "over 1000 entries",
	} {
		accepted, err := ParseAccept(list)
		if (err == nil) != (problem == "") || !strings.Contains(fmt.Sprint(err), problem) {
			t.Errorf("%.50q gives error %v, want %q", list, err, problem)
		}
		if accepted.Covers(PoolPaused, "canary") != (problem == "") || accepted.Covers(PoolPaused, "worker") {
			t.Errorf("%.50q accepts %v", list, accepted)
		}
	}
}

func TestAStarMatchesAsARegularExpressionWould(t *testing.T) {
	words := func(letters string) []string {
		all := []string{""}
		for i := 0; len(all[i]) < 5; i++ {
			for _, letter := range letters {
				all = append(all, all[i]+string(letter))
			}
		}
		return all
	}
	for _, pattern := range words("a/*") {
		oracle := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$")
		for _, name := range words("a/") {
			if got := matches(pattern, name); got != oracle.MatchString(name) {
				t.Fatalf("%q on %q gives %t", pattern, name, got)
			}
		}
	}
}

func TestAcceptingOneSubjectHidesNoOther(t *testing.T) {
	tr := newTrial(t)
	tr.accept = "PoolPaused:c*"
	tr.pause("c1", "c2", "c3", "c4", "c5", "c6")
	tr.expect(0, "true PoolPaused=accepted c1 c2 c3 c4 c5")
	tr.pause("c1", "c2", "c3", "c4", "c5", "c6", "gpu")
	tr.expect(time.Second, "false PoolPaused=act gpu c1 c2 c3 c4")
	if advice := tr.last.Causes[0].Advice; !strings.Contains(advice, "Accept PoolPaused:gpu if") || !strings.HasSuffix(advice, "machineconfigpool gpu") {
		t.Errorf("the advice is %q", advice)
	}
	tr.pause("c1")
	tr.expect(time.Second, "false PoolPaused=act gpu c1 c2 c3 c4")
	tr.expect(DefaultSettle, "true PoolPaused=accepted c1")

	// A subject that comes and goes between two decisions is published all the same.
	tr.pause("c1", "gpu")
	tr.read()
	tr.pause("c1")
	tr.read()
	tr.expect(time.Hour, "false PoolPaused=act gpu c1")
	tr.expect(DefaultSettle, "true PoolPaused=accepted c1")
}

func TestAPausedControlPlaneIsNeverAccepted(t *testing.T) {
	for _, accept := range []string{"PoolPaused", "PoolPaused:*"} {
		tr := newTrial(t)
		tr.accept = accept
		tr.pause("canary", "master")
		tr.expect(0, "false PoolPaused=act master canary")
		if advice := tr.last.Causes[0].Advice; strings.Contains(advice, "PoolPaused:") {
			t.Errorf("the advice is %q", advice)
		}
	}
}

func TestAnEntryEndsWithItsDay(t *testing.T) {
	tr := newTrial(t)
	tr.accept = "PoolPaused:canary@2027-01-31"
	tr.pause("canary")
	tr.expect(0, "true PoolPaused=accepted canary")
	if want := tr.now.Add(12 * time.Hour); !tr.due.Equal(want) {
		t.Errorf("the next look is at %s, want %s", tr.due, want)
	}
	tr.expect(12*time.Hour-time.Second, "true PoolPaused=accepted canary")
	tr.expect(time.Second, "false PoolPaused=act canary")
}

func TestOnlyABareEntryWaivesASource(t *testing.T) {
	for _, c := range []struct {
		accept string
		unread *source.Source
		want   string
	}{
		{"DrainBlocked", source.Budgets, "true true"},
		{"DrainBlocked:*", source.Budgets, "unknown unknown"},
		{"DrainBlocked@2027-01-30", source.Budgets, "unknown unknown"},
		{"OperatorUnhealthy", source.ClusterOperators, "unknown true"},
		{"PoolPaused,PoolUpdating,PoolDegraded", source.Pools, "unknown unknown"},
	} {
		tr := newTrial(t)
		tr.accept, tr.unread = c.accept, map[readiness.SourceName]string{c.unread.Name: "Forbidden."}
		if s := tr.after(0); fmt.Sprint(s.Upgrade.Ready, " ", s.Patch.Ready) != c.want || len(s.Unchecked) != 1 {
			t.Errorf("%s without %s gives %+v, want %s", c.accept, c.unread.Name, s, c.want)
		}
	}
}

func TestARestartKeepsTheHandlingOfSubjectsThatAreNotNamed(t *testing.T) {
	for _, c := range []struct {
		before, after string
		want          readiness.Handling
	}{
		{"PoolPaused:*", "PoolPaused:*", readiness.Accepted},
		{"PoolPaused:c*", "PoolPaused:c*", readiness.Act},
		{"PoolPaused:*", "", readiness.Act},
		// The five that are named are accepted now, and nothing is known of the sixth.
		{"", "PoolPaused:c*", readiness.Act},
	} {
		tr := newTrial(t)
		tr.accept = c.before
		tr.pause("c1", "c2", "c3", "c4", "c5", "gpu")
		before := tr.after(0)
		tr.restart()
		tr.accept, tr.unread = c.after, map[readiness.SourceName]string{source.Pools.Name: NoAnswer}
		if got := tr.after(time.Minute).Causes[0].Handling; got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
		if diff := cmp.Diff(before.Causes, tr.last.Causes); c.before == c.after && diff != "" {
			t.Errorf("%s, before the read:\n%s", c.before, diff)
		}
		tr.unread = nil
		if diff := cmp.Diff(before, tr.after(time.Minute)); c.before == c.after && diff != "" {
			t.Errorf("%s, after the read:\n%s", c.before, diff)
		}
	}
}

func TestALabelThatIsAheadOfItsReportEndsAnAcceptance(t *testing.T) {
	tr := newTrial(t)
	tr.accept = "PoolPaused:canary"
	tr.pause("canary")
	tr.expect(0, "true PoolPaused=accepted canary")

	tr.findings = Inherit(tr.last, map[string]string{wellknown.CauseLabelPrefix + "PoolPaused": "act"})
	tr.unread = map[readiness.SourceName]string{source.Pools.Name: "it timed out"}
	tr.expect(0, "false PoolPaused=act canary")
}
