package decide

import (
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const healthyFacts = "upgradeable=true version=4.18.9 pinned-zone=a zone.spokewatch.io/a=quorum etcd-safe-to-scale=true"

func TestWhichStateIsPublished(t *testing.T) {
	refused, timedOut := trouble(report.Unreachable, "ConnectionRefused"), trouble(report.Unreachable, "Timeout")
	for name, test := range map[string]struct {
		before, then Observation
		want         report.State
		reason       string
		writes       bool
	}{
		"nothing new":                       {reading(), reading(), report.Current, "AllSourcesRead", false},
		"no outcome yet":                    {reading(), trouble("", ""), report.Current, "AllSourcesRead", false},
		"trouble within the grace":          {reading(), trouble(report.Unreachable, "Timeout", tentative), report.Current, "AllSourcesRead", false},
		"a source fails within the grace":   {reading(), reading(partial, tentative), report.Current, "AllSourcesRead", false},
		"trouble past the grace":            {reading(), refused, report.Unreachable, "ConnectionRefused", true},
		"one outage in two forms":           {refused, timedOut, report.Unreachable, "ConnectionRefused", false},
		"the same, asked by a resync":       {refused, trouble(report.Unreachable, "Timeout", forced), report.Unreachable, "Timeout", true},
		"an outage that gains a cause":      {refused, trouble(report.Unreachable, "CertificateExpired"), report.Unreachable, "CertificateExpired", true},
		"a dead spoke that answers in part": {refused, reading(partial, tentative), report.Partial, "Forbidden", true},
		"recovery":                          {refused, reading(), report.Current, "AllSourcesRead", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t).see(reading()).see(test.before)
			before := s.report()
			got := s.see(test.then).expect(healthyFacts + " state=" + string(test.want)).report()
			if got.Reason != test.reason || s.wrote != test.writes || got.Since.Equal(before.Since) != (got.State == before.State) {
				t.Errorf("reason %s, since %s (was %s), wrote %t", got.Reason, got.Since, before.Since, s.wrote)
			}
		})
	}
}

func TestNothingIsSaidOfANewClusterUntilThereIsAnOutcome(t *testing.T) {
	if s := newScene(t).see(trouble(report.Unreachable, "Timeout", tentative)); s.wrote {
		t.Errorf("wrote %v", s.labels)
	}
}

func TestEveryStateKeepsTheFacts(t *testing.T) {
	for _, state := range report.States() {
		s := newScene(t).see(reading())
		s.restart()
		s.see(trouble(state, "Any")).expect(healthyFacts)
	}
}

func TestAFamilyFollowsItsOwnSources(t *testing.T) {
	newScene(t).see(reading()).see(reading(partial, blocked("Broken", "text"), withHealthyMembers(2))).
		expect("state=partial upgrade-blocker=Broken etcd-safe-to-scale=false pinned-zone=a zone.spokewatch.io/a=quorum")
}

func TestLabelsWithoutAReportStayUntilTheirFamilyIsRead(t *testing.T) {
	s := newScene(t).label("version=4.17.1 upgrade-blocker=Old pinned-zone=c zone.spokewatch.io/c=quorum invented=x")
	s.see(trouble(report.Hibernating, "Hibernating")).expect("version=4.17.1 upgrade-blocker=Old pinned-zone=c zone.spokewatch.io/c=quorum invented=")
	s.see(reading(partial)).expect("version=4.18.9 upgrade-blocker= pinned-zone=c zone.spokewatch.io/c=quorum")
	s.see(reading()).expect("pinned-zone=c zone-state=drifted zone.spokewatch.io/c=")
	if inherited := s.report().Inherited; len(inherited) > 0 {
		t.Errorf("%q are still inherited", inherited)
	}
}

func TestAnEditedReportIsPutRightFromMemory(t *testing.T) {
	asleep := trouble(report.Hibernating, "Hibernating")
	s := newScene(t).see(reading()).see(asleep)
	s.annotations[wellknown.AnnotationReport] = strings.ReplaceAll(s.annotations[wellknown.AnnotationReport], "4.18.9", "9.9.9")
	if got := s.see(asleep).expect(healthyFacts).report().Upgrade.Version; got != "4.18.9" {
		t.Errorf("the report has version %s", got)
	}
}

func TestAPauseFreezesTheLabels(t *testing.T) {
	s := newScene(t).see(reading()).label("version=edited upgrade-ready=true")
	s.annotations[wellknown.AnnotationPinZone] = "c"
	s.see(trouble(report.Paused, "ReconcilePaused")).expect("state=paused version=edited pinned-zone=a upgrade-ready=unknown")
	s.see(reading()).expect("state=current version=4.18.9 pinned-zone=c")
}

func TestRemovingThePinLabelAsksForANewPin(t *testing.T) {
	s := newScene(t).see(reading()).see(reading(inZones("b", "b", "b"))).expect("pinned-zone=a zone-state=drifted")
	s.label("pinned-zone=").see(trouble(report.Hibernating, "Hibernating")).expect("pinned-zone= zone-state=pending")
	s.see(reading(inZones("b", "b", "b"))).expect("pinned-zone=b zone-state=pinned")
}

func TestALinkThatKeepsDroppingCostsOneWrite(t *testing.T) {
	unproven := func(seen *Observation) { seen.Unproven = true }
	s := newScene(t).see(reading()).see(trouble(report.Unreachable, "ConnectionLost", tentative, unproven)).expect("state=unreachable")
	s.see(reading(partial, tentative, unproven))
	for range 3 {
		if s.see(trouble(report.Unreachable, "ConnectionLost", tentative, unproven)).wrote || s.see(reading(partial, tentative, unproven)).wrote {
			t.Fatalf("wrote again: %v", s.labels)
		}
	}
	s.expect(healthyFacts + " state=partial")
}

func TestAfterARestartAPartialReadingIsWrittenOnlyIfItClosesAGate(t *testing.T) {
	s := newScene(t).see(reading())
	s.restart()
	if s.see(reading(partial, tentative, running("4.18.10", "", ""))).wrote {
		t.Errorf("wrote %v", s.labels)
	}
	s.see(reading(partial, tentative, blocked("Broken", "text"))).expect("state=partial upgradeable=false")
}

func TestNoFactIsTakenFromAConnectionThatHasNotShownItsClusterID(t *testing.T) {
	newScene(t).see(reading(fromCluster("one"))).see(reading(partial, withHealthyMembers(1))).expect(healthyFacts + " state=partial")
}

func TestCredentialsAreReportedInTheLastTenthOfTheirLife(t *testing.T) {
	s := newScene(t)
	until := s.now.Add(100 * time.Hour)
	valid := Validity{From: s.now, Until: until}
	dated := func(seen *Observation) { seen.Credentials = valid }
	if s.see(reading(dated)); !s.report().CredentialsExpire.IsZero() || !s.decision.LookAgain.Equal(until.Add(-10*time.Hour)) {
		t.Fatalf("the report has %s, and the next look is at %s", s.report().CredentialsExpire, s.decision.LookAgain)
	}
	if s.now = s.decision.LookAgain; !s.see(reading(dated)).report().CredentialsExpire.Equal(until) {
		t.Errorf("the report has %s", s.report().CredentialsExpire)
	}
	s.now = until
	for range 2 {
		if got := s.see(trouble(report.Unauthorized, "Unauthorized", dated)).report().Message; strings.Count(got, "expired at 2026-01-05T04:00:00Z") != 1 {
			t.Errorf("the message is %q", got)
		}
	}
	if valid.Until = until.Add(time.Hour * 1000); !s.see(reading(dated)).report().CredentialsExpire.IsZero() {
		t.Error("the warning outlived a rotation")
	}
}
