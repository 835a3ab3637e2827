// Package inventory reads and patches the metadata of a hub's objects for the command line, and
// words each way in which that can fail as one sentence.
package inventory

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Object is what spokewatch keeps on a ClusterDeployment or a ManagedCluster.
type Object struct {
	Ref
	UID             types.UID
	ResourceVersion string
	Deleting        bool
	// Labels are the agent's only.
	Labels map[string]string
	// AllLabels are everyone's, which an agent's selector is matched against.
	AllLabels map[string]string
	// Annotations are the report, the resync token and its echo.
	Annotations map[string]string
}

// Ref names an object.
type Ref struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Key is the same name, as Kubernetes' libraries take it.
func (r Ref) Key() types.NamespacedName { return types.NamespacedName(r) }

// Display includes the namespace only where it is needed to tell clusters apart.
func (r Ref) Display(withNamespace bool) string {
	if !withNamespace || r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

// Cells are the first columns of a table's row. Header's are its heading.
func (r Ref) Cells(withNamespace bool, more ...string) []string {
	if withNamespace {
		return append([]string{r.Namespace, r.Name}, more...)
	}
	return append([]string{r.Name}, more...)
}

// Header heads the columns that Cells fills.
var Header = Ref{Namespace: "NAMESPACE", Name: "NAME"}

// ObjectOf drops the rest, which can be large: managed fields, and others' annotations.
func ObjectOf(meta *metav1.ObjectMeta) Object {
	object := Object{
		Ref: Ref{meta.Namespace, meta.Name}, UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		Deleting: meta.DeletionTimestamp != nil, Labels: map[string]string{}, Annotations: map[string]string{},
		AllLabels: meta.Labels,
	}
	for key, value := range meta.Labels {
		if wellknown.IsAgentLabel(key) {
			object.Labels[key] = value
		}
	}
	for _, key := range []string{wellknown.AnnotationReport, wellknown.AnnotationResync, wellknown.AnnotationResynced} {
		if value, found := meta.Annotations[key]; found {
			object.Annotations[key] = value
		}
	}
	return object
}

// Unlabelled is the state that the commands show for a cluster that no agent has labelled.
const Unlabelled report.State = "unlabelled"

// Cluster is a ClusterDeployment with its report decoded.
type Cluster struct {
	Ref
	State  report.State      `json:"state"`
	Labels map[string]string `json:"labels"`
	// Report is nil when ReportProblem says why.
	Report        *report.Report `json:"report,omitempty"`
	ReportProblem string         `json:"reportProblem,omitempty"`
}

// Cluster decodes the report. One that is missing or corrupt costs the detail, and never the labels.
func (o Object) Cluster() Cluster {
	cluster := Cluster{Ref: o.Ref, State: report.State(o.Labels[wellknown.LabelState]), Labels: o.Labels}
	if annotation, found := o.Annotations[wellknown.AnnotationReport]; !found {
		cluster.ReportProblem = fmt.Sprintf("there is no %s annotation", wellknown.AnnotationReport)
	} else if parsed, err := report.Parse(annotation); err != nil {
		cluster.ReportProblem = err.Error()
	} else {
		cluster.Report = &parsed
	}
	switch {
	case o.Deleting:
		// The label may not say so yet.
		cluster.State = report.Deleting
	case cluster.State == "":
		cluster.State = Unlabelled
	case cluster.State == report.Current && cluster.Report != nil:
		// They differ only after an edit by hand, which must not open a gate.
		cluster.State = cluster.Report.State
	}
	return cluster
}

// Clusters decodes each object.
func Clusters(objects []Object) []Cluster {
	clusters := make([]Cluster, len(objects))
	for i, object := range objects {
		clusters[i] = object.Cluster()
	}
	return clusters
}

// Gate answers from a label that permits an action. Labels outlive an outage, so the answer is
// "unknown" unless the cluster is current. It is empty where the label does not apply.
func (c Cluster) Gate(label string) string {
	if c.State != report.Current {
		return "unknown"
	}
	return c.Labels[label]
}
