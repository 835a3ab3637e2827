package status

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// credentialsEnd is the zero time unless the agent's credentials for the cluster are near their end, or past it.
func credentialsEnd(c inventory.Cluster) time.Time {
	if c.Report == nil || c.State == report.Deleting {
		return time.Time{}
	}
	return c.Report.CredentialsExpire
}

func describeEnd(end time.Time) string {
	switch left := time.Until(end); {
	case end.IsZero():
		return ""
	case left > 0:
		return "expire in " + duration.HumanDuration(left)
	}
	return "expired " + terminal.Age(end) + " ago"
}

func credentialSteps(c inventory.Cluster) []string {
	end := credentialsEnd(c)
	if end.IsZero() {
		return nil
	}
	remedy := "If `spokewatch enroll` made them, run it again, or read the log of CronJob spokewatch-enroller if the hub has it."
	if c.Kind == inventory.ManagedCluster.Name {
		remedy = "If a ManagedServiceAccount keeps them, look at its status, and at its add-on on the cluster."
	}
	return []string{"Renew the agent's credentials for this cluster, which " + describeEnd(end) + ". " + remedy}
}

// CredentialsWarning names the clusters whose credentials end first, or is "".
func CredentialsWarning(items []Item, withNamespace bool) string {
	ending := slices.DeleteFunc(slices.Clone(items), func(i Item) bool { return credentialsEnd(i.Cluster).IsZero() })
	if len(ending) == 0 {
		return ""
	}
	slices.SortStableFunc(ending, func(a, b Item) int { return credentialsEnd(a.Cluster).Compare(credentialsEnd(b.Cluster)) })
	names := make([]string, len(ending))
	for i, item := range ending {
		names[i] = fmt.Sprintf("%s (%s)", item.Display(withNamespace), describeEnd(credentialsEnd(item.Cluster)))
	}
	return fmt.Sprintf("renew the agent's credentials for %s: %s", terminal.Count(len(names), "cluster"), terminal.Abridge(names, 3))
}
