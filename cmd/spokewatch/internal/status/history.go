package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// historyLines has the newest change first. In each, the causes sort before the verdicts that follow from them.
func historyLines(history []report.Change) (lines []string) {
	for _, change := range slices.Backward(history) {
		var values []string
		for _, name := range slices.Sorted(maps.Keys(change.To)) {
			values = append(values, name+"="+change.To[name])
		}
		line := fmt.Sprintf("%s (%s ago): %s", change.At.Format(time.RFC3339), terminal.Age(change.At), strings.Join(values, ", "))
		if change.About != "" {
			line += " (" + change.About + ")"
		}
		lines = append(lines, line)
	}
	return lines
}
