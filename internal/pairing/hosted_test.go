package pairing

import "testing"

func TestANamesakeCannotStandForAClusterThatWasRead(t *testing.T) {
	for name, test := range map[string]struct {
		deployment, managed Hosted
		want                bool
	}{
		"a namesake with no id yet":  {Hosted{"guest", "a"}, Hosted{"guest", ""}, false},
		"a namesake with another id": {Hosted{"guest", "a"}, Hosted{"guest", "b"}, false},
		"its id under another name":  {Hosted{"guest", "a"}, Hosted{"renamed", "A"}, true},
		"never read, with its name":  {Hosted{"guest", ""}, Hosted{"guest", "a"}, true},
		"never read, with another":   {Hosted{"guest", ""}, Hosted{"other", ""}, false},
		"neither is hosted":          {},
	} {
		if got := test.deployment.Same(test.managed); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
