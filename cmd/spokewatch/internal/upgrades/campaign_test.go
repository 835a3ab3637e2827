package upgrades

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/releases"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
)

func TestWhichReleasesHaveAFix(t *testing.T) {
	var fix Fix
	if err := fix.Set("\uFEFF4.18.20, V4.20.0\r\n"); err != nil {
		t.Fatal(err)
	}
	for want, versions := range map[bool]string{
		true:  "4.18.20 4.18.100 4.18.20+build 4.20.0 4.21.0-ec.1 4.100.0 5.0.0",
		false: "4.18.3 4.18.20-rc.1 4.19.99 4.20.0-rc.9 4.9.50 4.18 latest",
	} {
		for version := range strings.FieldsSeq(versions) {
			if fix.Admits(version) != want {
				t.Errorf("%s has the fix: want %t", version, want)
			}
		}
	}
}

func running(version, channel string, offer readiness.Answer) inventory.Cluster {
	r := report.Report{
		State: report.Current, Upgrade: &upgrade.Status{Version: version},
		Readiness: &readiness.Status{Upgrade: offer, Patch: readiness.Answer{Ready: readiness.NoTarget}, Channel: channel, UpdateState: readiness.Idle},
	}
	return inventory.Cluster{State: r.State, Labels: r.Labels(), Report: &r}
}

func TestNoDirectPathIsOnlyForAClusterThatHasNone(t *testing.T) {
	offered := func(version string) readiness.Answer {
		return readiness.Answer{Ready: readiness.Ready, Offer: readiness.Offer{Target: version, Recommended: []string{version}}}
	}
	none := readiness.Answer{Ready: readiness.NoTarget}
	unapproved := readiness.Answer{Ready: readiness.NoTarget, Offer: readiness.Offer{NoTargetReason: readiness.NotApproved, Approved: []string{}}}
	risky := readiness.Answer{Ready: readiness.NoTarget, Offer: readiness.Offer{Risky: []readiness.RiskyRelease{{Version: "4.19.9", Risks: []string{"A"}}}}}
	for name, c := range map[string]struct {
		version, updatingTo string
		patch, minor        readiness.Answer
		want                Exposure
	}{
		"on its way to the fix":        {"4.18.9", "4.18.20", none, none, HeldBack},
		"on its way elsewhere":         {"4.18.9", "4.18.19", none, none, NoDirectPath},
		"an unproven patch":            {"4.18.9", "", offered("4.18.20"), risky, HeldBack},
		"an unproven minor":            {"4.18.9", "", none, offered("4.19.9"), HeldBack},
		"only a risky minor":           {"4.18.9", "", none, risky, NoDirectPath},
		"not approved":                 {"4.18.9", "", unapproved, unapproved, HeldBack},
		"not approved, a minor before": {"4.17.9", "", unapproved, unapproved, HeldBack},
		"not approved, and too old":    {"4.16.9", "", unapproved, unapproved, NoDirectPath},
	} {
		q := Question{Kind: readiness.Minor, Proof: releases.Prove("env=staging", nil, time.Hour, time.Now())}
		if err := q.AtLeast.Set("4.18.20,4.19.9"); err != nil {
			t.Fatal(err)
		}
		cluster := running(c.version, "", c.minor)
		status := cluster.Report.Readiness
		if status.Patch = c.patch; c.updatingTo != "" {
			status.UpdateState, status.Update = readiness.ControlPlane, &readiness.Update{To: c.updatingTo}
		}
		cluster.Labels = cluster.Report.Labels()
		if item := q.askForFix(cluster); item.Exposure != c.want {
			t.Errorf("%s: got %s with %s, want %s", name, item.Exposure, item.why(), c.want)
		}
	}
}

func TestAClusterShortOfAReleaseIsNotAlreadyThere(t *testing.T) {
	for _, c := range []struct {
		version, to string
		want        Omission
	}{
		{"4.19.1", "4.19.3", NeedsPatch}, {"4.19.3-rc.1", "4.19.3", NeedsPatch},
		{"4.19.3", "4.19.3", AlreadyThere}, {"4.19.10", "4.19.3", AlreadyThere}, {"5.0.0", "4.19.3", AlreadyThere}, {"4.19.1", "4.19", AlreadyThere},
	} {
		survey := Question{Kind: readiness.Minor, To: *goal(t, c.to)}.Survey([]inventory.Cluster{running(c.version, "", readiness.Answer{})}, nil)
		if note := survey.LeftOutNote(); survey.LeftOut[c.want] != 1 || !strings.HasPrefix(note, "Left out: 1 ") {
			t.Errorf("%+v: got %v and %q", c, survey.LeftOut, note)
		}
	}
}

func TestAnAcceptedReleaseThatTheReportShedIsNotCalledRisky(t *testing.T) {
	answer := narrow(readiness.Answer{Ready: readiness.Ready, Offer: readiness.Offer{
		Target: "4.19.20", Recommended: []string{"4.19.20"}, Older: true, Risky: []readiness.RiskyRelease{{Version: "4.19.3", Accepted: []string{"A"}}},
	}}, goal(t, "4.19.3"))
	if answer.Ready != readiness.Unknown || answer.NoTargetReason != notListed {
		t.Errorf("got %+v", answer)
	}
}

func TestFirstHopsAndTheirChannels(t *testing.T) {
	for _, c := range []struct{ version, channel, to, hop, move string }{
		{"4.18.9", "stable-4.19", "4.20", "4.19", "eus-4.20"},
		{"4.18.9", "eus-4.20", "4.20.3", "4.19", ""},
		{"4.19.9", "fast-4.19", "4.21", "4.20", "fast-4.20"},
		{"4.19.9", "stable-4.20", "4.21", "4.20", ""},
		{"4.19.9", "", "4.21", "4.20", "stable-4.20"},
		{"4.21.1", "stable-4.22", "5.0", "4.22", ""},
		{"4.22.1", "eus-4.22", "5.1", "5.0", "stable-5.0"},
		{"4.22.1", "stable-5.0", "5.0", "", ""},
		{"4.17.1", "stable-4.18", "4.20", "", ""},
	} {
		to := goal(t, c.to)
		item, _ := Question{Kind: readiness.Minor, To: *to}.place(running(c.version, c.channel, readiness.Answer{Ready: readiness.NoTarget}))
		if hop, _ := to.FirstHop(c.version); item.FirstHop != (c.hop != "") || item.FirstHop && hop.String() != c.hop || item.MoveToChannel != c.move {
			t.Errorf("%+v: got hop %s and %+v", c, &hop, item)
		}
	}
}

func TestASurveyCountsEveryClusterAndACoverWastesNone(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	keys := []string{"a", "b", "c"}
	for range 500 {
		var clusters []inventory.Cluster
		for i := range random.IntN(15) {
			offer := readiness.Answer{Ready: readiness.Verdicts()[random.IntN(2)], Offer: readiness.Offer{Target: "4.19.3"}}
			c := running([]string{"4.18.9", "4.18.9", "4.17.1", "4.16.1", "4.19.3", ""}[random.IntN(6)], "", offer)
			c.Name, c.AllLabels = fmt.Sprint(i), map[string]string{}
			for _, key := range keys[:1+random.IntN(3)] {
				c.AllLabels[key] = fmt.Sprint(random.IntN(4))
			}
			clusters = append(clusters, c)
		}
		q := Question{Kind: readiness.Minor, OnlyReady: true}
		if random.IntN(2) == 0 {
			q.To = *goal(t, "4.19")
		} else if err := q.AtLeast.Set("4.19.2"); err != nil {
			t.Fatal(err)
		}
		abandoned := func(i int) bool { return i == 3 }
		ready := q.Survey(clusters, abandoned).Items
		q.Cover = keys
		survey := q.Survey(clusters, abandoned)
		counted := len(survey.Items) + survey.Exposure[Fixed]
		for _, count := range survey.LeftOut {
			counted += count
		}
		if counted != len(clusters) {
			t.Fatalf("%d of %d clusters are counted: %+v", counted, len(clusters), survey.Totals)
		}
		times := map[string]int{}
		for _, item := range survey.Items {
			for _, value := range valuesOf(item, keys) {
				times[value]++
			}
			if item.Ready != readiness.Ready || item.Name == "3" {
				t.Fatalf("%+v is chosen", item)
			}
		}
		for _, item := range ready {
			if slices.ContainsFunc(valuesOf(item, keys), func(value string) bool { return times[value] == 0 || slices.Contains(survey.Uncovered, value) }) {
				t.Fatalf("%v is not covered by %v", item.AllLabels, times)
			}
		}
		for _, item := range survey.Items {
			if !slices.ContainsFunc(valuesOf(item, keys), func(value string) bool { return times[value] == 1 }) {
				t.Fatalf("%v adds nothing to %v", item.AllLabels, times)
			}
		}
	}
}
