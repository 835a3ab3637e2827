package hub_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/spokewatch/spokewatch/hub"
)

func TestAMistypedApprovalStopsTheAgent(t *testing.T) {
	for list, problem := range map[string]string{"4.19.3, v4.20.1": "", "4.19": `"4.19" is not a whole release`, "": "at least one release"} {
		options, flags := hub.DefaultOptions(), pflag.NewFlagSet("hub", pflag.ContinueOnError)
		options.BindFlags(flags)
		if err := flags.Set("approved-releases", list); err != nil {
			t.Fatal(err)
		}
		if _, err := options.Controller(); (err == nil) != (problem == "") || !strings.Contains(fmt.Sprint(err), problem) {
			t.Errorf("%q gives error %v, want %q", list, err, problem)
		}
	}
}
