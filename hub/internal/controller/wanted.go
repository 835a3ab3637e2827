package controller

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/spokewatch/spokewatch/hub/internal/fleet"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// wanted is the metadata that a ClusterDeployment should have.
type wanted struct {
	labels map[string]string
	report string
	echo   string
	// hiveMessage is nil when Hive's annotation is to be left as it is.
	hiveMessage *string
}

func (c *cluster) want(cd *hivev1.ClusterDeployment, next *report.Report, snapshot fleet.Snapshot) (wanted, error) {
	encoded, err := next.Encode()
	w := wanted{labels: wantedLabels(cd.Labels, next), report: encoded, echo: c.resync.echo}
	c.hive.note(snapshot)
	if next.State != report.Paused {
		w.hiveMessage = c.hive.wanted(cd.Annotations, next.Upgrade)
	}
	return w, err
}

// wantedLabels are the report's, plus those of the current ones that the report cannot speak for.
func wantedLabels(current map[string]string, next *report.Report) map[string]string {
	if next.State == report.Paused {
		return withState(current, next.State)
	}
	labels := next.Labels()
	for key, value := range current {
		if _, decided := labels[key]; decided {
			continue
		}
		switch {
		case key == wellknown.LabelPinnedZone:
			if next.Zones == nil {
				labels[key] = value
			}
		case slices.Contains(next.Inherited, report.FamilyOf(key)),
			next.Zones != nil && next.Zones.ZonesCut && strings.HasPrefix(key, wellknown.ZoneLabelPrefix):
			labels[key] = value
		}
	}
	return labels
}

func withState(current map[string]string, state report.State) map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, current)
	labels[wellknown.LabelState] = string(state)
	return labels
}

func (w wanted) diff(cd *hivev1.ClusterDeployment) change {
	result := change{Labels: diffLabels(cd.Labels, w.labels), Annotations: map[string]*string{}}
	othersSize, _ := strconv.Atoi(cd.Annotations[othersSizeKey]) // The cache wrote it.
	room := apivalidation.TotalAnnotationSizeLimitB - othersSize
	ours := []struct {
		key   string
		value *string
	}{
		{wellknown.AnnotationReport, &w.report},
		{wellknown.AnnotationResynced, &w.echo},
		{wellknown.HiveMinorUpgradeUnavailable, w.hiveMessage},
	}
	sizeNow := func(key string) int {
		if value, found := cd.Annotations[key]; found {
			return len(key) + len(value)
		}
		return 0
	}
	for _, annotation := range ours {
		room -= sizeNow(annotation.key)
	}
	for _, annotation := range ours {
		key, value := annotation.key, annotation.value
		current, found := cd.Annotations[key]
		switch {
		case value == nil, found && current == *value:
		case key == wellknown.AnnotationResynced && *value == "":
			if found {
				result.Annotations[key] = nil
			}
		case len(key)+len(*value)-sizeNow(key) <= room:
			room -= len(key) + len(*value) - sizeNow(key)
			result.Annotations[key] = value
		case key == wellknown.AnnotationReport && found:
			// Others have used up the 256 KiB. That must not cost the labels, nor leave a report
			// whose old facts a restart would believe.
			result.Annotations[key] = nil
		}
	}
	return result
}

func diffLabels(current, wanted map[string]string) map[string]*string {
	changes := map[string]*string{}
	for key := range current {
		if _, keep := wanted[key]; !keep {
			changes[key] = nil
		}
	}
	for key, value := range wanted {
		if old, found := current[key]; !found || old != value {
			changes[key] = &value
		}
	}
	return changes
}

// hiveAnnotation decides when to write the annotation that Hive writes too. It writes on news from
// the spoke and never because another writer did, so the two cannot fight.
type hiveAnnotation struct {
	// last is the latest reading, with its whole message.
	last    *upgrade.Status
	session uint64
	// due is true from a connection's first read, or a new message, until the annotation agrees.
	due bool
}

func (h *hiveAnnotation) note(snapshot fleet.Snapshot) {
	if snapshot.Upgrade == nil {
		return
	}
	h.due = h.due || h.session != snapshot.Session ||
		h.last.MessageDigest != snapshot.Upgrade.MessageDigest && !h.last.MessageIs(snapshot.Upgrade.Message)
	h.last, h.session = snapshot.Upgrade, snapshot.Session
}

func (h *hiveAnnotation) wanted(annotations map[string]string, reported *upgrade.Status) *string {
	current, found := annotations[wellknown.HiveMinorUpgradeUnavailable]
	switch {
	case h.last != nil && (!found || h.due && !h.last.MessageIs(current)):
		return &h.last.Message
	case !found && reported != nil && !reported.MessageCut:
		return &reported.Message
	}
	return nil
}
