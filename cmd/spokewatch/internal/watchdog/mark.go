package watchdog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// gateLabels permit an action when they are "true" on a current cluster.
var gateLabels = []string{wellknown.LabelUpgradeable, wellknown.LabelEtcdSafeToScale}

// staleLabels are all the labels that the watchdog sets. A report with no facts calls for just the
// labels that follow from its state, so any label that is defined that way is in the same patch.
func staleLabels() map[string]string { return report.Report{State: report.Stale}.Labels() }

func stateOf(object *metav1.ObjectMeta) report.State {
	return report.State(object.Labels[wellknown.LabelState])
}

func opensGate(object *metav1.ObjectMeta) bool {
	return stateOf(object) == report.Current && slices.ContainsFunc(gateLabels, func(key string) bool { return object.Labels[key] == "true" })
}

// needsMark reports whether the object's state must not outlive its agent. The states other than
// current and partial vouch for nothing, and say more than stale would. But on an orphan, which is a
// ManagedCluster with no ClusterDeployment, they describe something that is gone.
func needsMark(object *metav1.ObjectMeta, orphan bool) bool {
	state := stateOf(object)
	return state == report.Current || state == report.Partial || orphan && state != "" && state != report.Stale
}

// cause is the reason and the message for the report.
type cause struct{ reason, message string }

func causeOf(orphan bool, options Options) cause {
	if orphan {
		return cause{"NoClusterDeployment", "The cluster's ClusterDeployment is gone, so no hub agent reads it."}
	}
	return cause{"NoAgent", fmt.Sprintf("No hub agent with a Lease in namespace %s has covered this cluster for %s. "+
		"Check that one is running, and that its --namespace, --selector and --shard include the cluster.", options.LeaseNamespace, options.StaleAfter)}
}

// stalePatch applies only to this very version of the object. With no annotation, it leaves the report alone.
func stalePatch(object *metav1.ObjectMeta, annotation string) ([]byte, error) {
	change := metav1.ObjectMeta{UID: object.UID, ResourceVersion: object.ResourceVersion, Labels: staleLabels()}
	if annotation != "" {
		change.Annotations = map[string]string{wellknown.AnnotationReport: annotation}
	}
	return json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: change})
}

// staleReport changes a report's state, reason, message and since, and keeps every other byte: the
// report may come from a newer agent, with fields that this release does not know. It returns "" if
// the report cannot be read, or would grow past the size at which readers refuse it.
func staleReport(annotation string, why cause, now time.Time) string {
	if _, err := report.Parse(annotation); err != nil {
		return ""
	}
	for _, message := range []string{why.message, ""} {
		edited, err := setFields(annotation, []field{
			{"state", string(report.Stale)}, {"reason", why.reason}, {"message", message}, {"since", now.UTC().Format(time.RFC3339)},
		})
		if err == nil && len(edited) <= report.MaxBytes {
			return edited
		}
	}
	return ""
}

type field struct{ key, value string }

// setFields sets top-level strings in a JSON object that is not empty. Like encoding/json, it takes
// keys in any letter case. It sets every copy of a key, and appends the keys that are missing.
func setFields(object string, fields []field) (string, error) {
	decoder := json.NewDecoder(strings.NewReader(object))
	if _, err := decoder.Token(); err != nil {
		return "", err
	}
	var out bytes.Buffer
	found := make([]bool, len(fields))
	copied, end := 0, 0
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return "", err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return "", err
		}
		end = int(decoder.InputOffset())
		key, _ := token.(string)
		if i := slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.key, key) }); i >= 0 {
			out.WriteString(object[copied : end-len(value)])
			out.Write(quote(fields[i].value))
			copied, found[i] = end, true
		}
	}
	out.WriteString(object[copied:end])
	for i, f := range fields {
		if !found[i] {
			fmt.Fprintf(&out, ",%s:%s", quote(f.key), quote(f.value))
		}
	}
	out.WriteString(object[end:])
	return out.String(), nil
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}
