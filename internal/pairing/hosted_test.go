package pairing

import "testing"

func TestWhichManagedClusterStandsForAHostedCluster(t *testing.T) {
	const marked, unmarked = true, false
	for name, test := range map[string]struct {
		deployment, managed Hosted
		want                bool
	}{
		"a namesake with no id yet":     {Hosted{"guest", "a", marked}, Hosted{"guest", "", marked}, false},
		"a namesake with another id":    {Hosted{"guest", "a", marked}, Hosted{"guest", "b", marked}, false},
		"its id under another name":     {Hosted{"guest", "a", unmarked}, Hosted{"renamed", "A", marked}, true},
		"its id and name, with no mark": {Hosted{"guest", "a", unmarked}, Hosted{"guest", "a", unmarked}, true},
		"a spoke that claims its id":    {Hosted{"guest", "a", marked}, Hosted{"other", "a", unmarked}, false},
		"never read, with its name":     {Hosted{"guest", "", marked}, Hosted{"guest", "a", marked}, true},
		"never read, with another":      {Hosted{"guest", "", marked}, Hosted{"other", "", marked}, false},
		"no mark and no report":         {Hosted{"guest", "", unmarked}, Hosted{"guest", "a", marked}, false},
		"neither is hosted":             {},
	} {
		if got := test.deployment.Same(test.managed); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
