package decide

import (
	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// hiveAnnotation decides when to write the annotation that Hive writes too. It writes on news from
// the spoke and never because another writer did, so the two cannot fight.
type hiveAnnotation struct {
	// last is the latest reading, with its whole message.
	last    *upgrade.Status
	session uint64
	// due is true from a connection's first read, or a new message, until the annotation agrees.
	due bool
}

func (h hiveAnnotation) after(snapshot fleet.Snapshot) hiveAnnotation {
	if snapshot.Upgrade == nil {
		return h
	}
	h.due = h.due || h.session != snapshot.Session ||
		h.last.MessageDigest != snapshot.Upgrade.MessageDigest && !h.last.MessageIs(snapshot.Upgrade.Message)
	h.last, h.session = snapshot.Upgrade, snapshot.Session
	return h
}

func (h hiveAnnotation) wanted(annotations map[string]string, reported *upgrade.Status) *string {
	current, found := annotations[wellknown.HiveMinorUpgradeUnavailable]
	switch {
	case h.last != nil && (!found || h.due && !h.last.MessageIs(current)):
		return &h.last.Message
	case !found && reported != nil && !reported.MessageCut:
		return &reported.Message
	}
	return nil
}
