package source

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/internal/zoning"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

const (
	maxNodeNameBytes = 253
	// registrationSlack allows for the delay of a kubelet's registration, and for its clock.
	registrationSlack = 10 * time.Second
	// The autoscaler has another taint for a node that it only thinks of deleting.
	deletionTaint = "ToBeDeletedByClusterAutoscaler"
)

// node is what is kept of one node.
type node struct {
	zoning.NodeState
	// These are nil for a node that is in service, so that it costs little.
	notReady *NotReadyNode
	held     *HeldNode
}

// nodeObject leaves out the images and managed fields, which are most of a node.
type nodeObject struct {
	Metadata struct {
		Name              string            `json:"name"`
		Labels            map[string]string `json:"labels"`
		Annotations       machineConfig     `json:"annotations"`
		CreationTimestamp metav1.Time       `json:"creationTimestamp"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool           `json:"unschedulable"`
		Taints        []corev1.Taint `json:"taints"`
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

// machineConfig has the annotations through which the machine config operator updates a node.
type machineConfig struct {
	CurrentConfig string `json:"machineconfiguration.openshift.io/currentConfig"`
	DesiredConfig string `json:"machineconfiguration.openshift.io/desiredConfig"`
	// An absent image is the stock one.
	CurrentImage string `json:"machineconfiguration.openshift.io/currentImage"`
	DesiredImage string `json:"machineconfiguration.openshift.io/desiredImage"`
	State        string `json:"machineconfiguration.openshift.io/state"`
	Reason       string `json:"machineconfiguration.openshift.io/reason"`
	// These hold drain-CONFIG or uncordon-CONFIG, and differ while a request is unfinished.
	DesiredDrain string `json:"machineconfiguration.openshift.io/desiredDrain"`
	AppliedDrain string `json:"machineconfiguration.openshift.io/lastAppliedDrain"`
}

// behind is false for a node that joins, which has no current configuration yet.
func (m *machineConfig) behind() bool {
	return m.CurrentConfig != "" && (cmp.Or(m.DesiredConfig, m.CurrentConfig) != m.CurrentConfig || m.DesiredImage != m.CurrentImage)
}

func (m *machineConfig) wantsDrain() bool { return strings.HasPrefix(m.DesiredDrain, "drain-") }

// pool goes by the name of the configuration, which is rendered-POOL-HASH.
func (m *machineConfig) pool(etcd bool) string {
	name, rendered := strings.CutPrefix(cmp.Or(m.DesiredConfig, m.CurrentConfig), "rendered-")
	switch hash := strings.LastIndex(name, "-"); {
	case rendered && hash > 0:
		return text.Name(name[:hash])
	case etcd:
		return "master"
	}
	return "worker"
}

// read returns an empty name for an object that is no node.
func (object *nodeObject) read() (name string, n node) {
	if name = object.Metadata.Name; len(name) > maxNodeNameBytes {
		return "", n
	}
	n.NodeState = zoning.StateOf(name, object.Metadata.Labels)
	created, ready := object.Metadata.CreationTimestamp.Time, object.condition(corev1.NodeReady)
	n.Ready, n.Cordoned = ready.Status == corev1.ConditionTrue, object.Spec.Unschedulable
	pool := object.Metadata.Annotations.pool(n.Etcd)
	if !n.Ready {
		since := text.Time(cmp.Or(ready.LastTransitionTime.Time, created))
		n.notReady = &NotReadyNode{Name: name, Pool: pool, Zone: n.Zone, Etcd: n.Etcd, Cordoned: n.Cordoned, Since: since}
		// A kubelet registers its node with Ready=False, dated just before. A dead node's is Unknown.
		n.Joining = !n.Etcd && ready.Status == corev1.ConditionFalse && since.Sub(text.Time(created)).Abs() <= registrationSlack
	}
	if held := object.held(n); held.Doing != "" {
		held.Name, held.Pool, held.Etcd, held.Since = name, pool, n.Etcd, text.Time(held.Since)
		n.held = &held
	}
	return name, n
}

func (object *nodeObject) condition(kind corev1.NodeConditionType) nodeCondition {
	if i := slices.IndexFunc(object.Status.Conditions, func(c nodeCondition) bool { return c.Type == kind }); i >= 0 {
		return object.Status.Conditions[i]
	}
	return nodeCondition{Status: corev1.ConditionFalse}
}

// held returns the zero value for a node that is in service, or that the autoscaler is deleting.
func (object *nodeObject) held(n node) (held HeldNode) {
	var leaving bool
	for _, taint := range object.Spec.Taints {
		leaving = leaving || taint.Key == deletionTaint
		if n.Cordoned && taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			held.Since = taint.TimeAdded.Time
		}
	}
	config := &object.Metadata.Annotations
	// An update that is forced, or taken back, drains a node whose two configurations are equal.
	held.Rolling = config.behind() || n.Cordoned && (config.State == "Working" || config.wantsDrain() || config.DesiredDrain != config.AppliedDrain && config.DesiredDrain != "")
	held.Draining = held.Rolling && config.wantsDrain() && config.DesiredDrain != config.AppliedDrain
	switch {
	case held.Rolling && (config.State == "Degraded" || config.State == "Unreconcilable"):
		held.Doing, held.Detail = readiness.Degraded, text.Line(config.Reason, text.MaxLineBytes)
	case held.Draining:
		held.Doing = readiness.Draining
	case held.Rolling && !n.Ready:
		held.Doing, held.Since = readiness.Rebooting, cmp.Or(held.Since, n.notReady.Since)
	case held.Rolling:
		held.Doing = readiness.Applying
	case leaving:
		return HeldNode{}
	case n.Cordoned:
		held.Doing = readiness.Cordoned
	}
	// The oldest trouble counts, so that cordoning a node with a full disk earns it no new patience.
	for _, trouble := range []readiness.Activity{readiness.DiskPressure, readiness.NetworkUnavailable} {
		c := object.condition(corev1.NodeConditionType(trouble))
		if !held.Rolling && c.Status == corev1.ConditionTrue && (held.Since.IsZero() || c.LastTransitionTime.Time.Before(held.Since)) {
			held.Doing, held.Since = trouble, c.LastTransitionTime.Time
		}
	}
	return held
}
