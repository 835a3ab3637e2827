package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// record is all that an agent has stored on a cluster, flat: "label KEY", "annotation KEY", and
// "report.PATH" for each value in the report. The report is read as plain JSON, because today's
// types would hide a field that they had lost.
type record map[string]string

// stored is a cluster's labels and annotations, as an agent left them.
type stored struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

func storedOn(cd *hivev1.ClusterDeployment) stored { return stored{cd.Labels, cd.Annotations} }

func recordOf(t *testing.T, s stored) record {
	t.Helper()
	r := record{}
	for key, value := range s.Labels {
		r["label "+key] = value
	}
	for key, value := range s.Annotations {
		if key != wellknown.AnnotationReport {
			r["annotation "+key] = value
			continue
		}
		var report any
		must(t, json.Unmarshal([]byte(value), &report))
		r.addJSON("report", report)
	}
	return r
}

func (r record) addJSON(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			r.addJSON(path+"."+key, field)
		}
	case []any:
		for i, item := range value {
			r.addJSON(fmt.Sprintf("%s[%d]", path, i), item)
		}
	default:
		r[path] = fmt.Sprintf("%#v", value)
	}
}

// facts leaves out the state, which follows the cluster's power, the verdicts, which follow the state, and
// advice, which each release words for itself.
func (r record) facts() record {
	return r.where(func(key string) bool {
		return !strings.HasSuffix(key, ".advice") && !slices.Contains([]string{
			"label " + wellknown.LabelState, "report.state", "report.reason", "report.message", "report.since",
			"label " + wellknown.LabelUpgradeReady, "label " + wellknown.LabelPatchReady, "label " + wellknown.LabelReplaceReady,
			"report.readiness.upgrade.ready", "report.readiness.patch.ready", "report.readiness.reasoning", "report.replace.ready", "report.replace.reasoning",
		}, key)
	})
}

func (r record) labels() record {
	return r.where(func(key string) bool { return strings.HasPrefix(key, "label ") })
}

func (r record) where(keep func(key string) bool) record {
	kept := maps.Clone(r)
	maps.DeleteFunc(kept, func(key, _ string) bool { return !keep(key) })
	return kept
}

// checkHas returns an error for each entry of want that r lacks or has another value for.
func (r record) checkHas(want record) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if got, found := r[key]; !found {
			errs = append(errs, fmt.Errorf("%s is missing, want %s", key, want[key]))
		} else if got != want[key] {
			errs = append(errs, fmt.Errorf("%s is %s, want %s", key, got, want[key]))
		}
	}
	return errors.Join(errs...)
}

func TestTheRecordCheckTellsALossFromAnAddition(t *testing.T) {
	withReport := func(report string) record {
		return recordOf(t, stored{Annotations: map[string]string{wellknown.AnnotationReport: report}}).facts()
	}
	before := withReport(`{"state":"current","zones":{"zones":[{"nodes":3}]}}`)
	for report, loses := range map[string]bool{
		`{"state":"hibernating","zones":{"zones":[{"nodes":3,"id":"x"}]},"more":1}`: false,
		`{"zones":{"zones":[{"count":3}]}}`:                                         true,
		`{"zones":{"zones":[{"nodes":"3"}]}}`:                                       true,
		`{"zones":{"zones":[]}}`:                                                    true,
		`{"inherited":["zones"]}`:                                                   true,
	} {
		if err := withReport(report).checkHas(before); (err != nil) != loses {
			t.Errorf("%s: got %v, want a loss: %t", report, err, loses)
		}
	}
}
