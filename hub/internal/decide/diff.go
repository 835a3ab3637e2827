package decide

import (
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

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

// annotations are the values that the agent's annotations should have.
type annotations struct {
	report string
	// echo is empty when there should be none.
	echo string
	// hiveMessage is nil when Hive's annotation is to be left as it is.
	hiveMessage *string
}

// diff leaves out whatever would take the object past the limit on its annotations, since the hub
// would then refuse the labels too.
func (a annotations) diff(object *cluster.Object) map[string]*string {
	ours := []struct {
		key   string
		value *string
	}{
		{wellknown.AnnotationReport, &a.report},
		{wellknown.AnnotationResynced, &a.echo},
		{wellknown.HiveMinorUpgradeUnavailable, a.hiveMessage},
	}
	sizeNow := func(key string) int {
		if value, found := object.Annotations[key]; found {
			return len(key) + len(value)
		}
		return 0
	}
	room := apivalidation.TotalAnnotationSizeLimitB - object.Foreign.Bytes
	for _, annotation := range ours {
		room -= sizeNow(annotation.key)
	}
	changes := map[string]*string{}
	for _, annotation := range ours {
		key, value := annotation.key, annotation.value
		current, found := object.Annotations[key]
		switch {
		case value == nil, found && current == *value:
		case key == wellknown.AnnotationResynced && *value == "":
			if found {
				changes[key] = nil
			}
		case len(key)+len(*value)-sizeNow(key) <= room:
			room -= len(key) + len(*value) - sizeNow(key)
			changes[key] = value
		case key == wellknown.AnnotationReport && found:
			// The old report must go, or a restarted agent would believe its old facts.
			changes[key] = nil
		}
	}
	return changes
}
