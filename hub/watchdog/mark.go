package watchdog

import (
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/gate"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// staleLabels are all the labels that the watchdog sets. A report with no facts calls for just the
// labels that follow from its state, so any label that is defined that way is in the same patch.
func staleLabels() map[string]string { return report.Report{State: report.Stale}.Labels() }

func stateOf(object *metav1.ObjectMeta) report.State {
	return report.State(object.Labels[wellknown.LabelState])
}

// needsMark leaves alone the states that vouch for nothing, since they say more than stale would.
func needsMark(object *metav1.ObjectMeta) bool { return gate.NeedAgent(object.Labels) }

// stalePatch applies only to this very version of the object. With no annotation, it leaves the report alone.
func stalePatch(object *metav1.ObjectMeta, annotation string) ([]byte, error) {
	change := metav1.ObjectMeta{UID: object.UID, ResourceVersion: object.ResourceVersion, Labels: staleLabels()}
	if annotation != "" {
		change.Annotations = map[string]string{wellknown.AnnotationReport: annotation}
	}
	return json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: change})
}

// staleReport returns the report with the state stale and the same facts. It returns "" for one that
// cannot be read, which then stays as it is until an agent replaces it.
func staleReport(annotation string, options Options, now time.Time) string {
	r, err := report.Parse(annotation)
	if err != nil {
		return ""
	}
	before := r
	r.State, r.Reason, r.Since = report.Stale, "NoAgent", now.UTC().Truncate(time.Second)
	r.Message = fmt.Sprintf("No hub agent with a Lease in namespace %s has vouched for this cluster for %s. "+
		"Check that one is running and may patch it, and that its --namespace, --selector and --shard include the cluster.", options.LeaseNamespace, options.StaleAfter)
	r.History = r.HistoryAfter(before, now)
	encoded, _ := r.WithoutVerdicts().Encode() // It is empty for a report that cannot be made to fit.
	return encoded
}
