package decide

import (
	"time"

	"github.com/spokewatch/spokewatch/internal/clusterversion"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// hiveAnnotation decides when to write the annotation that Hive writes too. It writes on news from
// the spoke and never because another writer did, so the two cannot fight.
type hiveAnnotation struct {
	// last is the latest reading, with its whole message, and dialledAt tells its connection.
	last      *upgrade.Status
	dialledAt time.Time
	// due is true from a connection's first read, or a new message, until the annotation agrees.
	due bool
}

// note takes in the present connection's reading, which may be nil.
func (h *hiveAnnotation) note(read *upgrade.Status, dialledAt time.Time) {
	if read == nil {
		return
	}
	h.due = h.due || !h.dialledAt.Equal(dialledAt) ||
		h.last.MessageDigest != read.MessageDigest && !clusterversion.SameMessage(h.last, read.Message)
	h.last, h.dialledAt = read, dialledAt
}

func (h *hiveAnnotation) wanted(annotations map[string]string, reported *upgrade.Status) *string {
	current, found := annotations[wellknown.HiveMinorUpgradeUnavailable]
	switch {
	case h.last != nil && (!found || h.due && !clusterversion.SameMessage(h.last, current)):
		return &h.last.Message
	case !found && reported != nil && !reported.MessageCut:
		return &reported.Message
	}
	return nil
}
