package cli_test

import (
	"testing"
	"time"
)

func TestAProofNamesTheClustersThatItCannotSee(t *testing.T) {
	t.Parallel()
	c := newCampaign(t)
	staging, proven := labelled("proves", c.Namespace), " --soak 1h --proven-by proves="+c.Namespace
	c.add("production", offered())
	c.add("well", updated(offered(), "4.19.3", time.Hour, 2*time.Hour), staging)
	c.add("lost", updated(offered(), "4.19.3", time.Hour, time.Minute), staging)
	c.run("upgrades production" + proven).exits(0).says("")

	c.lose("lost")
	for _, command := range []string{"upgrades", "check"} {
		c.run(command + " production" + proven).exits(0).prints("4.19.3").says("/lost is unreachable")
	}
}
