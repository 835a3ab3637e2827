package quorum

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestUnhealthyMembersAreNamed(t *testing.T) {
	for message, want := range map[string][]string{
		"3 members are available": nil,
		"2 of 3 members are available, ip-10-0-1-7.ec2.internal is unhealthy":                  {"ip-10-0-1-7.ec2.internal"},
		"3 of 5 members are available, m4 is unhealthy, NAME-PENDING-10.0.0.9 has not started": {"NAME-PENDING-10.0.0.9", "m4"},
		"everything is unhealthy today":                                                        nil,
	} {
		if diff := cmp.Diff(want, parseUnhealthy(message)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", message, diff)
		}
	}
}
