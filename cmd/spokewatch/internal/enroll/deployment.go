package enroll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/clusterid"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/spoke/account"
)

// deployment is the part of a ClusterDeployment that says how to reach its cluster. Hive's own type
// cannot decode every object that its CRD accepts.
type deployment struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Installed       bool `json:"installed"`
		ClusterMetadata struct {
			ClusterID                string                      `json:"clusterID"`
			AdminKubeconfigSecretRef corev1.LocalObjectReference `json:"adminKubeconfigSecretRef"`
		} `json:"clusterMetadata"`
		ControlPlaneConfig hivev1.ControlPlaneConfigSpec `json:"controlPlaneConfig"`
	} `json:"spec"`
	Status struct {
		APIURL     string                   `json:"apiURL"`
		PowerState hivev1.ClusterPowerState `json:"powerState"`
		Conditions []condition              `json:"conditions"`
	} `json:"status"`
}

type condition struct {
	Type   hivev1.ClusterDeploymentConditionType `json:"type"`
	Status corev1.ConditionStatus                `json:"status"`
}

// skip is the error for a cluster that is left alone on purpose.
type skip string

func (s skip) Error() string { return string(s) }

// leftAlone says why the cluster is not dialled, or is nil. A removal that has to wait is a failure,
// since the account stays in force.
func (d *deployment) leftAlone(remove bool) error {
	var obstacle string
	switch {
	case d.annotated(wellknown.HiveFakeCluster):
		return skip("it is a fake cluster")
	case !d.Spec.Installed:
		return skip("it is not installed yet")
	case d.DeletionTimestamp != nil && !remove:
		return skip("it is being deleted")
	case d.annotated(wellknown.HiveReconcilePause):
		obstacle = "it is paused; run this again without annotation " + wellknown.HiveReconcilePause
	case slices.Contains(machinesOff, d.Status.PowerState):
		obstacle = "it is hibernating; run this again when it is up"
	default:
		return nil
	}
	if remove {
		return errors.New(obstacle)
	}
	return skip(obstacle)
}

var machinesOff = []hivev1.ClusterPowerState{
	hivev1.ClusterPowerStateStopping, hivev1.ClusterPowerStateWaitingForMachinesToStop,
	hivev1.ClusterPowerStateHibernating, hivev1.ClusterPowerStateStartingMachines,
}

func (d *deployment) annotated(key string) bool {
	value, _ := strconv.ParseBool(d.Annotations[key]) // Hive takes any other text as false.
	return value
}

func (d *deployment) withOverrides(options remote.Options) remote.Options {
	options.IPOverride = d.Spec.ControlPlaneConfig.APIServerIPOverride
	// Hive sets this condition once it has reached the cluster by the new URL.
	if slices.Contains(d.Status.Conditions, condition{hivev1.ActiveAPIURLOverrideCondition, corev1.ConditionTrue}) {
		options.URLOverride = d.Spec.ControlPlaneConfig.APIURLOverride
	}
	return options
}

// identify keeps a mixed-up admin kubeconfig from changing another cluster. It accepts the ids that the agent would.
func (d *deployment) identify(ctx context.Context, admin *account.Admin) (id string, err error) {
	if id, err = admin.ClusterID(ctx); err != nil {
		return "", err
	}
	return report.CutClusterID(id), d.checkIdentity(id)
}

func (d *deployment) checkIdentity(id string) error {
	last, _ := report.Parse(d.Annotations[wellknown.AnnotationReport]) // Without a report there is no id to compare with.
	id = report.CutClusterID(id)
	if last.ClusterID == "" || id == last.ClusterID || clusterid.Accepted(id, d.Spec.ClusterMetadata.ClusterID, d.Annotations) {
		return nil
	}
	return fmt.Errorf("the admin kubeconfig leads to cluster %q, and the agent has been reading %q. Correct it, or put the new id in annotation %s",
		id, last.ClusterID, wellknown.AnnotationClusterID)
}

// doubt is only a warning, since an adopted or a hosted cluster often declares an id that is made up.
func (d *deployment) doubt(id string) string {
	declared := d.Spec.ClusterMetadata.ClusterID
	if declared == "" || clusterid.Accepted(id, declared, d.Annotations) {
		return ""
	}
	return fmt.Sprintf("; warning: the admin kubeconfig leads to cluster %q, and the ClusterDeployment declares %.64q", id, declared)
}
