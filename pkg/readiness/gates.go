package readiness

import (
	"fmt"
	"strings"
	"time"

	"github.com/spokewatch/spokewatch/internal/release"
)

// A release has had at most three gates.
const maxGates = 64

// Gates are the facts about the questions that an administrator must answer before a minor upgrade.
type Gates struct {
	// Unacknowledged are the gates of any minor version, each with its text.
	Unacknowledged []Subject
}

// GatesOf reads the data of the ConfigMaps openshift-config-managed/admin-gates and
// openshift-config/admin-acks. One that does not exist has none.
func GatesOf(gates, acks map[string]string) (Gates, error) {
	var open []Subject
	for key, question := range gates {
		if acks[key] == "true" || !strings.HasPrefix(key, "ack-") {
			continue
		}
		if len(open) == maxGates {
			return Gates{}, fmt.Errorf("over %d gates have no acknowledgement", maxGates)
		}
		open = append(open, newSubject(key, "", question, time.Time{}))
	}
	return Gates{oldest(open, maxGates)}, nil
}

func (g *Gates) leaving(running release.Minor) (gates []Subject) {
	for _, gate := range g.Unacknowledged {
		if strings.HasPrefix(gate.Name, "ack-"+running.String()+"-") {
			gates = append(gates, gate)
		}
	}
	return gates
}
