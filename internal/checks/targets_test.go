package checks

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// offering takes releases newest first. One with risks is written as 4.19.5:A:B.
func offering(releases ...string) (offer readiness.Offer) {
	for _, text := range releases {
		if parts := strings.Split(text, ":"); len(parts) > 1 {
			offer.Risky = append(offer.Risky, readiness.RiskyRelease{Version: parts[0], Risks: parts[1:]})
		} else {
			offer.Target, offer.Recommended = cmp.Or(offer.Target, text), append(offer.Recommended, text)
		}
	}
	if offer.Target == "" {
		offer.NoTargetReason = readiness.OnlyRisky
	}
	return offer
}

// owners is what people have set. An approved of "-" is no annotation.
type owners struct{ accept, approved, flag string }

// decide is a new process's first decision on a 4.18.9 cluster, after a trip through a report. Without an offer, nothing has been read.
func (o owners) decide(t *testing.T, last *readiness.Status, offered *readiness.Offer) *readiness.Status {
	t.Helper()
	tr := newTrial(t)
	if tr.Version.Upgrade.Version = "4.18.9"; offered != nil {
		tr.Version.Minor = *offered
	}
	annotations := map[string]string{wellknown.AnnotationAccept: o.accept}
	if o.approved != "-" {
		annotations[wellknown.AnnotationApprovedReleases] = o.approved
	}
	findings := Inherit(last, nil)
	status, _ := findings.Decide(last, Reading{Facts: &tr.Facts, Has: func(*source.Source) bool { return offered != nil }, Now: tr.now},
		Settings{Policy: Policy{ApprovedReleases: o.flag, Settle: time.Minute}, Annotations: annotations})
	encoded, err := report.Report{State: report.Current, Readiness: status}.Encode()
	if err != nil {
		t.Fatal(err)
	}
	stored, err := report.Parse(encoded)
	if err != nil {
		t.Fatal(err)
	}
	return stored.Readiness
}

func outcome(s *readiness.Status) string {
	return string(s.Upgrade.Ready) + " " + strings.Join(s.Upgrade.Recommended, ",") + string(s.Upgrade.NoTargetReason)
}

var (
	mixed        = offering("4.19.10:A:B", "4.19.9:A", "4.19.3", "4.19.2")
	disconnected = readiness.Offer{NoTargetReason: readiness.NoGraph}
)

func TestWhichReleasesCanBeTargets(t *testing.T) {
	for _, c := range []struct {
		offered readiness.Offer
		owners  owners
		want    string
	}{
		{mixed, owners{approved: "-"}, "true 4.19.3,4.19.2"},
		{mixed, owners{"Risk:A", "-", ""}, "true 4.19.9,4.19.3,4.19.2"},
		{mixed, owners{"Risk:B", "-", ""}, "true 4.19.3,4.19.2"},
		{mixed, owners{"Risk:A,Risk:B", "-", ""}, "true 4.19.10,4.19.9,4.19.3,4.19.2"},
		{mixed, owners{"Risk:A@2027-01-30,Risk", "-", ""}, "true 4.19.3,4.19.2"},
		{mixed, owners{"", "-", "4.19.2"}, "true 4.19.2"},
		{mixed, owners{"", "\uFEFF V4.19.3 ,\r\n", "4.19.2"}, "true 4.19.3"},
		{mixed, owners{"Risk:*", "4.19.9", ""}, "true 4.19.9"},
		{mixed, owners{"", "4.19.9", ""}, "no-target NotApproved"},
		{mixed, owners{"", "", "4.19.2"}, "no-target NotApproved"},
		{mixed, owners{"", "4.19", "4.19.2"}, "no-target NotApproved"},
		{mixed, owners{"NoGraph", "4.19.7", ""}, "no-target NotApproved"},
		{offering("4.19.9:A"), owners{"NoGraph", "4.19.9", ""}, "no-target OnlyRisky"},
		{offering("4.19.9:A"), owners{"Risk:A", "4.19.8", ""}, "no-target NotApproved"},
		{readiness.Offer{Risky: []readiness.RiskyRelease{{Version: "4.19.9"}, {Version: "4.19.8", Risks: []string{"A"}, More: true}}}, owners{"Risk:*", "-", ""}, "no-target "},
		{disconnected, owners{"NoGraph", "4.18.12,4.19.7,4.19.10,4.20.1", ""}, "true 4.19.10,4.19.7"},
		{disconnected, owners{"NoGraph", "4.20.1", ""}, "no-target NotApproved"},
		{disconnected, owners{"NoGraph", "-", ""}, "no-target NoGraph"},
		{disconnected, owners{"NoGraph:4.19.7", "4.19.7", ""}, "no-target NoGraph"},
		{disconnected, owners{"", "4.19.7", ""}, "no-target NoGraph"},
	} {
		read := c.owners.decide(t, nil, &c.offered)
		if got := outcome(read); got != c.want {
			t.Errorf("%+v gives %q, want %q", c.owners, got, c.want)
		}
		if diff := gocmp.Diff(read, c.owners.decide(t, read, nil)); diff != "" {
			t.Errorf("%+v: a restart changes the report:\n%s", c.owners, diff)
		}
		if (read.ApprovalProblem != "") != (c.owners.approved == "4.19") {
			t.Errorf("%+v has problem %q", c.owners, read.ApprovalProblem)
		}
	}
}

func TestWithoutAReadingTargetsCanOnlyBeWithdrawn(t *testing.T) {
	for _, c := range []struct {
		offered       readiness.Offer
		before, after owners
		want          string
	}{
		{mixed, owners{"Risk:A", "4.19.9", ""}, owners{"", "4.19.9", ""}, "no-target OnlyRisky"},
		{mixed, owners{"Risk:*", "-", ""}, owners{"Risk:A", "-", ""}, "true 4.19.9,4.19.3,4.19.2"},
		{mixed, owners{"", "4.19.3", ""}, owners{"", "4.19.2", ""}, "no-target NotApproved"},
		{mixed, owners{"", "-", ""}, owners{"", "-", "4.19.7"}, "no-target NotApproved"},
		{mixed, owners{"", "4.19.2", ""}, owners{"Risk:*", "-", ""}, "true 4.19.2"},
		{disconnected, owners{"NoGraph", "4.19.7", ""}, owners{"", "4.19.7", ""}, "no-target NoGraph"},
		{disconnected, owners{"NoGraph", "4.19.7", ""}, owners{"NoGraph", "-", ""}, "no-target NotApproved"},
		{disconnected, owners{"", "4.19.7", ""}, owners{"NoGraph", "4.19.7", ""}, "no-target NoGraph"},
	} {
		if got := outcome(c.after.decide(t, c.before.decide(t, nil, &c.offered), nil)); got != c.want {
			t.Errorf("from %+v to %+v gives %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func TestOnlyANewerReleaseIsAPatchWithoutAGraph(t *testing.T) {
	accepted, _ := ParseAccept("NoGraph")
	p := permission{accepted, []string{"4.19.1", "4.18.10", "4.18.9", "4.18.9-rc.1", "4.18.2"}}
	for running, want := range map[string]string{"4.18.9": "4.18.10", "4.18.9-rc.1": "4.18.10 4.18.9", "4.18": "", "": ""} {
		if got := strings.Join(p.choose(disconnected, readiness.Patch, running).Recommended, " "); got != want {
			t.Errorf("%q may take %q, want %q", running, got, want)
		}
	}
}

func TestAReportThatShedsDetailStillKnowsWhatItsTargetRestsOn(t *testing.T) {
	for _, nameBytes := range []int{1, 40, 250} {
		var releases []string
		for patch := 128; patch > 0; patch-- {
			releases = append(releases, fmt.Sprint("4.19.", patch, strings.Repeat(":"+strings.Repeat("\x01", nameBytes), 16)))
		}
		before := owners{"Risk:*", "-", ""}.decide(t, nil, new(offering(releases...)))
		if before.Upgrade.Target != "4.19.128" || !before.Upgrade.Older {
			t.Errorf("with names of %d bytes the offer is %+v", nameBytes, before.Upgrade.Offer)
		}
		if got := outcome(owners{"", "-", ""}.decide(t, before, nil)); got != "no-target OnlyRisky" {
			t.Errorf("with names of %d bytes a withdrawal gives %q", nameBytes, got)
		}
	}
}
