package upgrades

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/report"
)

func goal(t *testing.T, text string) *Goal {
	t.Helper()
	g := &Goal{}
	if err := g.Set(text); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return g
}

func TestWhatIsNoGoal(t *testing.T) {
	for _, text := range []string{"", "4", "4.", "4.19.", "4.19.x", "4.019", "4.19.3.1", "stable-4.19", "4,19", "4.99999999999999999999", "4.19\n.3"} {
		if err := new(Goal).Set(text); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}

func TestWhomAGoalConcerns(t *testing.T) {
	for _, test := range []struct {
		running, to  string
		minor, patch bool
	}{
		{"4.18.9", "4.19", true, false},
		{"4.18.9", "4.18.12", false, true},
		{"4.18.9", "4.1", false, false},
		{"4.18.9", "4.20", false, false},
		{"4.22.1", "5.0.0-rc.1", true, false},
		{"4.22.1", "v4.23", true, false},
		{"", "4.19", false, false},
	} {
		g := goal(t, test.to)
		if minor, patch := g.Concerns(readiness.Minor, test.running), g.Concerns(readiness.Patch, test.running); minor != test.minor || patch != test.patch {
			t.Errorf("%+v: got %t and %t", test, minor, patch)
		}
	}
}

func TestNarrowing(t *testing.T) {
	for _, test := range []struct {
		to     string
		older  bool
		ready  readiness.Verdict
		target string
	}{
		{"5.0", false, readiness.Ready, "5.0.1"},
		{"4.23", false, readiness.Ready, "4.23.10"},
		{"4.23.9", false, readiness.Ready, "4.23.9"},
		{"4.23.1", false, readiness.NoTarget, ""},
		{"4.23.1", true, readiness.Unknown, ""},
		{"4.23.11", true, readiness.NoTarget, ""},
	} {
		offer := readiness.Offer{Target: "5.0.1", Recommended: []string{"5.0.1", "4.23.10", "4.23.9"}, Older: test.older}
		if got := narrow(readiness.Answer{Ready: readiness.Ready, Offer: offer}, goal(t, test.to)); got.Ready != test.ready || got.Target != test.target {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestAGoalOpensNoVerdictAndTheSharedTargetIsTheNewestThatAllCanTake(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var releases []string
	for patch := 11; patch > 6; patch-- {
		releases = append(releases, fmt.Sprint("4.19.", patch))
	}
	for range 2000 {
		g := goal(t, append(releases, "4.19", "4.19", "4.20")[random.IntN(len(releases)+3)])
		var items []Item
		shared, ready := slices.Clone(releases), 0
		for range random.IntN(4) {
			before := readiness.Answer{Ready: readiness.Verdicts()[random.IntN(4)]}
			before.Recommended = slices.DeleteFunc(slices.Clone(releases), func(r string) bool { return r != "4.19.7" && random.IntN(2) == 0 })
			before.Target, before.Older = before.Recommended[0], random.IntN(2) == 0
			after := narrow(before, g)
			items = append(items, Item{State: report.Current, Answer: after})
			if want := before.Ready == readiness.Ready && slices.ContainsFunc(before.Recommended, g.Admits); want != (after.Ready == readiness.Ready) {
				t.Fatalf("%s makes %+v of %+v", g, after, before)
			} else if want {
				ready++
				shared = slices.DeleteFunc(shared, func(r string) bool { return !g.Admits(r) || !slices.Contains(before.Recommended, r) })
			}
		}
		if ready == 0 {
			shared = nil
		}
		if got, want := Summarize(items).SharedTarget, append(shared, "")[0]; got != want {
			t.Fatalf("%s shares %q, want %q: %+v", g, got, want, items)
		}
	}
}
