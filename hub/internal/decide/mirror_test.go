package decide

import (
	"testing"

	"github.com/spokewatch/spokewatch/pkg/report"
)

func TestWhatAManagedClusterGets(t *testing.T) {
	const before = "state=current version=4.17.1 pinned-zone=c zone.spokewatch.io/c=quorum invented=x"
	for name, test := range map[string]struct {
		seen Observation
		want string
	}{
		"a whole reading": {reading(), healthyFacts + " zone.spokewatch.io/c= invented="},
		"a partial one":   {reading(partial), "state=partial version=4.18.9 pinned-zone=c zone.spokewatch.io/c=quorum invented="},
		"none":            {trouble(report.Misconfigured, "SecretMissing"), "state=misconfigured version=4.17.1 pinned-zone=c invented="},
		"a pause":         {trouble(report.Paused, "ReconcilePaused"), "state=paused version=4.17.1 pinned-zone=c invented=x"},
	} {
		t.Run(name, func(t *testing.T) {
			expectLabels(t, newScene(t).see(test.seen).mirror(parseLabels(before)), test.want)
		})
	}
}
