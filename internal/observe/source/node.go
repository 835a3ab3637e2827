package source

import (
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/zoning"
)

// node is what is kept of one node.
type node struct {
	zoning.NodeState
	// name is kept only while the node is not Ready.
	name string
	// since is when it stopped being Ready. It is zero until the whole node has been read.
	since time.Time
}

type nodeMetadata struct {
	Name              string            `json:"name"`
	Labels            map[string]string `json:"labels"`
	CreationTimestamp metav1.Time       `json:"creationTimestamp"`
}

// nodeItem is an item of a list of nodes: a row of a Table, or a whole node if none was asked for
// or a gateway has dropped the request for one.
type nodeItem struct {
	Cells  []jsontext.Value `json:"cells"`
	Object *struct {
		Metadata nodeMetadata `json:"metadata"`
	} `json:"object"`

	Metadata nodeMetadata `json:"metadata"`
	Spec     struct {
		Unschedulable bool `json:"unschedulable"`
	} `json:"spec"`
	Status struct {
		Conditions []nodeCondition `json:"conditions"`
	} `json:"status"`
}

type nodeCondition struct {
	Type               corev1.NodeConditionType `json:"type"`
	Status             corev1.ConditionStatus   `json:"status"`
	LastTransitionTime metav1.Time              `json:"lastTransitionTime"`
}

// nodeEvent is the object of a watch event. In a watch, each row comes in a Table of its own.
type nodeEvent struct {
	nodeItem
	Rows []nodeItem `json:"rows"`
}

func (e *nodeEvent) item() *nodeItem {
	if len(e.Rows) == 1 {
		return &e.Rows[0]
	}
	return &e.nodeItem
}

// read returns an empty name for an item that is no node.
func (item *nodeItem) read() (name string, n node) {
	if item.Object == nil {
		name, n = item.readWhole()
	} else {
		name, n = item.readRow()
	}
	if len(name) > maxNodeNameBytes {
		return "", node{}
	}
	if !n.Ready {
		n.name = name
	}
	return name, n
}

// readRow finds the status cell by its content, since the order of the columns is no promise.
func (item *nodeItem) readRow() (string, node) {
	metadata := item.Object.Metadata
	for _, cell := range item.Cells {
		words := strings.Split(strings.Trim(string(cell), `"`), ",")
		if words[0] == "Ready" || words[0] == "NotReady" || words[0] == "Unknown" {
			n := node{NodeState: zoning.StateOf(metadata.Name, metadata.Labels)}
			n.Ready, n.Cordoned = words[0] == "Ready", slices.Contains(words, "SchedulingDisabled")
			return metadata.Name, n
		}
	}
	return "", node{}
}

func (item *nodeItem) readWhole() (string, node) {
	n := node{NodeState: zoning.StateOf(item.Metadata.Name, item.Metadata.Labels)}
	created := item.Metadata.CreationTimestamp.Time
	ready := nodeCondition{Status: corev1.ConditionFalse}
	for _, condition := range item.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			ready = condition
		}
	}
	n.Cordoned = item.Spec.Unschedulable
	if n.Ready = ready.Status == corev1.ConditionTrue; n.Ready {
		return item.Metadata.Name, n
	}
	if n.since = ready.LastTransitionTime.Time; n.since.IsZero() {
		n.since = created
	}
	// A kubelet registers its node with Ready=False, dated just before. A dead node's is Unknown.
	n.Joining = !n.Etcd && ready.Status == corev1.ConditionFalse && n.since.Sub(created).Abs() <= registrationSlack
	return item.Metadata.Name, n
}

const (
	maxNodeNameBytes = 253
	// registrationSlack allows for the delay of a kubelet's registration, and for its clock.
	registrationSlack = 10 * time.Second
)
