package watchdog

import (
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// storedReport has every family of facts.
func storedReport(t *testing.T) report.Report {
	t.Helper()
	data, err := os.ReadFile("../../pkg/report/testdata/schema-1.json")
	if err != nil {
		t.Fatal(err)
	}
	stored, err := report.Parse(string(data))
	if err != nil {
		t.Fatal(err)
	}
	stored.State = report.Current
	return stored
}

func TestTheMarkKeepsTheFacts(t *testing.T) {
	stored := storedReport(t)
	valid, err := stored.Encode()
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		annotation        string
		noRoom, rewritten bool
	}{
		"a report":                    {annotation: valid, rewritten: true},
		"no report":                   {},
		"a report that is cut short":  {annotation: valid[:100]},
		"a report of a later schema":  {annotation: `{"schema":2,"state":"current"}`},
		"a report that is too large":  {annotation: valid + strings.Repeat(" ", report.MaxBytes)},
		"no room for a longer report": {annotation: valid, noRoom: true},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(h *fakeHub) {
				before := labels.Merge(stored.Labels(), labels.Set{"env": "prod"})
				cd := h.add(clusterDeployment, "a", report.Current, before)
				h.objects[cd].Annotations = map[string]string{wellknown.AnnotationReport: test.annotation}
				h.refuse = func(_ ref, change *metav1.ObjectMeta) error {
					if test.noRoom && len(change.Annotations) > 0 {
						return apierrors.NewInvalid(schema.GroupKind{}, "a", nil)
					}
					return nil
				}
				h.watch(defaults)
				h.expectAfter(defaults.StaleAfter+slack, cd)

				got := h.objects[cd]
				if diff := cmp.Diff(labels.Merge(before, labels.Set{wellknown.LabelState: "stale"}), labels.Set(got.Labels)); diff != "" {
					h.t.Errorf("labels (-want +got):\n%s", diff)
				}
				annotation := got.Annotations[wellknown.AnnotationReport]
				if !test.rewritten {
					if annotation != test.annotation {
						h.t.Errorf("the report became %s", annotation)
					}
					return
				}
				marked, err := report.Parse(annotation)
				if err != nil || !strings.Contains(marked.Message, "namespace spokewatch has vouched for this cluster for 5m0s") || time.Since(marked.Since) > 2*slack {
					h.t.Fatalf("%v: %s", err, annotation)
				}
				want := stored
				want.State, want.Reason, want.Message, want.Since = report.Stale, "NoAgent", marked.Message, marked.Since
				want.History = []report.Change{{At: marked.Since, To: map[string]string{"state": "stale"}}}
				if diff := cmp.Diff(want, marked); diff != "" {
					h.t.Errorf("the report (-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestOptionsThatAreRefused(t *testing.T) {
	for flag, changes := range map[string][]func(*Options){
		"--lease-namespace": {func(o *Options) { o.LeaseNamespace = "a/b" }},
		"--stale-after":     {func(o *Options) { o.StaleAfter = 0 }, func(o *Options) { o.StaleAfter = math.MaxInt64 }},
		"--write-qps":       {func(o *Options) { o.WriteQPS = 0 }, func(o *Options) { o.WriteQPS = math.NaN() }, func(o *Options) { o.WriteQPS = math.Inf(1) }},
	} {
		for _, change := range changes {
			options := defaults
			change(&options)
			if err := options.validate(); err == nil || !strings.HasPrefix(err.Error(), flag) {
				t.Errorf("%+v: got %v, want an error about %s", options, err, flag)
			}
		}
	}
}
