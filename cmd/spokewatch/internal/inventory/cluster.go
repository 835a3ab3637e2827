// Package inventory reads and patches the metadata of a hub's objects for the command line, and
// words each way in which that can fail as one sentence.
package inventory

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Object is what spokewatch keeps on a ClusterDeployment or a ManagedCluster.
type Object struct {
	// Ref has namespace X for ManagedCluster X, which is where its ClusterDeployment would be.
	Ref
	Kind            Kind
	UID             types.UID
	ResourceVersion string
	Deleting        bool
	// Labels are the agent's only.
	Labels map[string]string
	// AllLabels are everyone's, which an agent's selector is matched against.
	AllLabels map[string]string
	// Annotations are the report, the resync token and its echo.
	Annotations map[string]string
	// Stale is true once the Leases have shown that no agent covers the cluster.
	Stale bool
	// Mirrored is true of a ClusterDeployment whose ManagedCluster has labels that need an agent.
	Mirrored bool
}

// Ref names an object.
type Ref struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Key is the same name, as Kubernetes' libraries take it.
func (r Ref) Key() types.NamespacedName { return types.NamespacedName(r) }

func (r Ref) compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Name, other.Name))
}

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
func ObjectOf(kind Kind, meta *metav1.ObjectMeta) Object {
	object := Object{
		Ref: Ref{meta.Namespace, meta.Name}, Kind: kind, UID: meta.UID, ResourceVersion: meta.ResourceVersion,
		Deleting: meta.DeletionTimestamp != nil, Labels: map[string]string{}, Annotations: map[string]string{},
		AllLabels: meta.Labels,
	}
	if kind == ManagedCluster {
		object.Ref = Ref(pairing.ClusterDeploymentOf(meta.Name))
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

// States that the commands show and no label holds.
const (
	// Unlabelled is a cluster that no agent has labelled.
	Unlabelled report.State = "unlabelled"
	// Deleted is a cluster that went during a watch.
	Deleted report.State = "deleted"
)

// Meta is what every item in JSON says of its cluster's object.
type Meta struct {
	Kind      string            `json:"kind"`
	AllLabels map[string]string `json:"allLabels"`
	// Stale is true if no held Lease covers the cluster.
	Stale bool `json:"stale,omitempty"`
}

// Label returns anyone's label.
func (m Meta) Label(key string) string { return m.AllLabels[key] }

// Meta describes the object.
func (o Object) Meta() Meta {
	if o.AllLabels == nil {
		o.AllLabels = map[string]string{}
	}
	return Meta{Kind: o.Kind.Name, AllLabels: o.AllLabels, Stale: o.Stale}
}

// Cluster is a ClusterDeployment or a followed ManagedCluster, with its report decoded.
type Cluster struct {
	Ref
	Meta
	State  report.State      `json:"state"`
	Labels map[string]string `json:"labels"`
	// Report is nil when ReportProblem says why.
	Report        *report.Report `json:"report,omitempty"`
	ReportProblem string         `json:"reportProblem,omitempty"`
}

// Cluster decodes the report. One that is missing or corrupt costs the detail, and never the labels.
func (o Object) Cluster() Cluster {
	cluster := Cluster{Ref: o.Ref, Meta: o.Meta(), State: report.State(o.Labels[wellknown.LabelState]), Labels: o.Labels}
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
