package inventory

import (
	"testing"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestOnlyACurrentClusterOpensAGate(t *testing.T) {
	gate := func(label, reported report.State) string {
		annotation, err := report.Report{State: reported}.Encode()
		if err != nil {
			t.Fatal(err)
		}
		return Object{
			Labels:      map[string]string{wellknown.LabelState: string(label), wellknown.LabelUpgradeable: "true"},
			Annotations: map[string]string{wellknown.AnnotationReport: annotation},
		}.Cluster().Gate(wellknown.LabelUpgradeable)
	}
	for _, label := range append(report.States(), "") {
		for _, reported := range report.States() {
			if got, want := gate(label, reported), label == report.Current && reported == report.Current; (got == "true") != want {
				t.Errorf("with label %q and report %q, the gate says %q", label, reported, got)
			}
		}
	}
}
