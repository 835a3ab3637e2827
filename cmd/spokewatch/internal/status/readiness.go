package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/upgrades"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func describeReadiness(out *terminal.Printer, c inventory.Cluster, s *readiness.Status) {
	answer := func(name string, kind readiness.Kind) {
		if offer := s.Answer(kind); offer.Target != "" {
			out.Field(name, fmt.Sprintf("%s (target %s)", c.Verdict(kind), offer.Target))
		} else {
			out.Field(name, fmt.Sprintf("%s\n%s", c.Verdict(kind), offer.NoTargetMessage))
		}
	}
	answer("Minor upgrade", readiness.Minor)
	answer("Patch update", readiness.Patch)
	if c.Verdict(readiness.Minor) == s.Upgrade.Ready && c.Verdict(readiness.Patch) == s.Patch.Ready {
		// Otherwise the reasoning is that of a verdict that no longer stands.
		out.Field("Why", s.Reasoning)
	}
	out.Field("Update", describeUpdate(s))
	if s.Update != nil {
		out.Field("Waiting on", s.Update.WaitingOn)
	}
	if len(s.PausedPools) > 0 {
		out.Field("Nodes behind", "in paused pool "+strings.Join(s.PausedPools, ", "))
	}
	for _, cause := range s.Causes {
		out.Field("Cause", strings.Join(slices.Insert(upgrades.Subjects(cause), 0, upgrades.Heading(cause)), "\n  "))
	}
	for _, unchecked := range s.Unchecked {
		out.Field("Unchecked", fmt.Sprintf("%s. %s", unchecked.Source, unchecked.Problem))
	}
	out.Field("Ignored", s.AcceptProblem)
}

func describeUpdate(s *readiness.Status) string {
	text, update := string(s.UpdateState), cmp.Or(s.Update, &readiness.Update{})
	if update.From != "" {
		text += ", from " + update.From
	}
	if update.To != "" {
		text += ", to " + update.To
	}
	if !update.Since.IsZero() {
		text += ", begun " + terminal.Age(update.Since) + " ago"
	}
	return text
}

// updateSteps has a step for each thing that stands in an update's way.
func updateSteps(c inventory.Cluster) (steps []string) {
	s := c.Readiness()
	if s == nil {
		return blockerSteps(c)
	}
	for _, cause := range upgrades.Causes(s) {
		if cause.Handling != readiness.Accepted {
			steps = append(steps, fmt.Sprintf("%s: %s", cause.Name, upgrades.Advice(cause)))
		}
	}
	for _, unchecked := range s.Unchecked {
		steps = append(steps, fmt.Sprintf("%s is unchecked. %s", unchecked.Source, unchecked.Problem))
	}
	if s.AcceptProblem != "" {
		steps = append(steps, "Correct annotation "+wellknown.AnnotationAccept+".")
	}
	if s.ApprovalProblem != "" {
		steps = append(steps, s.ApprovalProblem)
	}
	return steps
}

// blockerSteps is for a cluster with no causes to go by, as when its agent is older than this command.
func blockerSteps(c inventory.Cluster) []string {
	switch {
	case c.Labels[wellknown.LabelUpdating] == "true":
		return []string{"An update is under way; `oc adm upgrade` on the cluster shows whether it still moves."}
	case c.Labels[wellknown.LabelUpgradeBlocker] == "":
		return nil
	case c.Report != nil && c.Report.Upgrade != nil && len(c.Report.Upgrade.BlockingOperators) > 0:
		return []string{fmt.Sprintf("Before the next minor upgrade, resolve the Upgradeable condition of ClusterOperator %s; `oc adm upgrade` on the cluster shows it.",
			strings.Join(c.Report.Upgrade.BlockingOperators, ", "))}
	}
	return []string{"Before the next minor upgrade, do what ClusterVersion's Upgradeable condition asks; `oc adm upgrade` on the cluster shows it."}
}
