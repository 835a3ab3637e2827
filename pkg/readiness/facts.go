package readiness

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/etcd"
)

const (
	// maxSubjects is how many subjects a cause names.
	maxSubjects = 5
	// Facts keep one subject more than is named, which shows that there are others.
	keptSubjects = maxSubjects + 1
	// A namespace, a slash and a name.
	maxNameBytes = 63 + 1 + 253
	maxLineBytes = 256
)

// Facts is what is known of a cluster now. The zero value knows nothing.
type Facts struct {
	// These come from the required sources. Each is nil while its source is not read, and the causes
	// that depend on it then stay as they were. A hosted cluster needs no Etcd.
	Version  *Version
	Topology *configv1.TopologyMode
	Nodes    *Nodes
	Etcd     *etcd.Operator

	Operators Source[Operators]
	Pools     Source[Pools]
	Gates     Source[Gates]
	Budgets   Source[Budgets]
	APIs      Source[APIs]
}

// Source is what is known from an optional source.
//
//	Facts  Problem
//	nil    empty    pending: no answer yet. The last word on it stands, and opens no verdict
//	set    empty    read. A source that does not exist has empty facts
//	nil    set      unchecked: its causes stay
//	set    set      unchecked, though it could be listed, as when only watching is forbidden
type Source[T any] struct {
	Facts *T
	// Problem says what is wrong and what to do, in the same words for the same trouble.
	Problem string
	// Passing is true if Problem may be a brief outage. The source then counts as pending until the
	// trouble has lasted, so that a restart of the spoke's API server costs no write.
	Passing bool
}

func (s Source[T]) state(name SourceName) sourceState {
	return sourceState{name: name, read: s.Facts != nil && s.Problem == "", problem: s.Problem, passing: s.Passing}
}

// SourceName names a source in a report.
type SourceName string

// The sources.
const (
	VersionSource   SourceName = "ClusterVersion"
	TopologySource  SourceName = "Infrastructure"
	NodesSource     SourceName = "Nodes"
	EtcdSource      SourceName = "Etcd"
	OperatorsSource SourceName = "ClusterOperators"
	PoolsSource     SourceName = "MachineConfigPools"
	GatesSource     SourceName = "AdminGates"
	BudgetsSource   SourceName = "PodDisruptionBudgets"
	APIsSource      SourceName = "APIRequestCounts"
)

func (n SourceName) neededFor(kind Kind) bool {
	return kind == Minor || n != GatesSource && n != APIsSource
}

// Condition is the part of any object's condition that is read. A message is left out, since most
// hold counts and times.
type Condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime"`
}

// findCondition returns nil unless the condition is there with that status.
func findCondition(conditions []Condition, kind string, status metav1.ConditionStatus) *Condition {
	for i := range conditions {
		if conditions[i].Type == kind && conditions[i].Status == status {
			return &conditions[i]
		}
	}
	return nil
}

func newSubject(name, reason, detail string, since time.Time) Subject {
	return Subject{Name: oneLine(name, maxNameBytes), Reason: oneLine(reason, maxLineBytes), Detail: oneLine(detail, maxLineBytes), Since: wholeSeconds(since)}
}

// oneLine makes a spoke's text short and printable.
func oneLine(s string, limit int) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text.Cut(s, limit)))
}

// wholeSeconds gives a time the form that it has after a trip through JSON, so that == holds across
// one. A time that JSON cannot hold becomes the zero time.
func wholeSeconds(t time.Time) time.Time {
	if t = t.UTC().Truncate(time.Second); t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

// oldest sorts subjects in place, and returns a copy of the first few. It returns nil for none.
func oldest(subjects []Subject, limit int) []Subject {
	if len(subjects) == 0 {
		return nil
	}
	slices.SortFunc(subjects, func(a, b Subject) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Detail, b.Detail))
	})
	subjects = slices.CompactFunc(subjects, func(a, b Subject) bool { return a.Name == b.Name })
	return slices.Clone(subjects[:min(len(subjects), limit)])
}

// merge returns the oldest of both lists. It changes neither, so facts that were handed on stay as they are.
func merge(kept, more []Subject, limit int) []Subject {
	if len(more) == 0 {
		return kept
	}
	return oldest(slices.Concat(kept, more), limit)
}
