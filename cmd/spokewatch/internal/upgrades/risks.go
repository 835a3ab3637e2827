package upgrades

import (
	"fmt"
	"strings"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/release"
	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// acceptedForTarget has the entries without which the target would be none, each as one word.
func (i Item) acceptedForTarget() (entries []string) {
	if risky := i.RisksOf(i.Target); risky != nil {
		for _, name := range risky.Accepted {
			entries = append(entries, "Risk:"+text.LabelValue(name))
		}
	}
	if i.WithoutGraph {
		entries = append(entries, string(readiness.NoGraph))
	}
	return entries
}

// Caveat says what more than usual it takes to start the update to the target, or is "".
func (i Item) Caveat() string {
	switch entries := strings.Join(i.acceptedForTarget(), ", "); {
	case i.WithoutGraph:
		return fmt.Sprintf("Nobody recommends %s, and %s is accepted. oc needs --to-image and --allow-explicit-upgrade.", i.Target, entries)
	case entries != "":
		return fmt.Sprintf("%s is a target by %s. oc needs --allow-not-recommended.", i.Target, entries)
	}
	return ""
}

// RisksInTheWay names the risks that stand between the cluster and the releases after its target, or is "".
func (i Item) RisksInTheWay() string {
	var parts []string
	for _, risky := range i.Risky {
		if risky.IsAccepted() || release.AtLeast(i.Target, risky.Version) {
			continue
		}
		names := strings.Join(risky.Risks, ", ")
		if risky.More || names == "" {
			names = strings.TrimPrefix(names+", some that the report cannot name", ", ")
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", risky.Version, names))
	}
	if len(parts) == 0 {
		return ""
	}
	return "Risks that are not accepted as Risk:NAME stand before " + terminal.Abridge(parts, 5) + "."
}
