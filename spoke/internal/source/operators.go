package source

import (
	"context"

	configv1 "github.com/openshift/api/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

// ClusterOperators name the operators behind a blocked upgrade. No label depends on them.
var ClusterOperators = &Source{
	Name:    "ClusterOperators",
	Reread:  readOperators,
	Skip:    func(f *Facts) bool { return f.Upgrade == nil || f.Upgrade.Upgradeable == upgrade.Allowed },
	Trigger: func(f *Facts) string { return f.Upgrade.MessageDigest },
}

// operatorSummary is the part of a ClusterOperator that is read. Most of one is related objects and
// managed fields, and a cluster has over thirty.
type operatorSummary struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Status struct {
		Conditions []struct {
			Type   configv1.ClusterStatusConditionType `json:"type"`
			Status configv1.ConditionStatus            `json:"status"`
		} `json:"conditions"`
	} `json:"status"`
}

func readOperators(ctx context.Context, conn *remote.Conn) Reading {
	answer, failure := getList[operatorSummary](ctx, conn, remote.Request{Path: "/apis/config.openshift.io/v1/clusteroperators"})
	if failure != nil {
		return Reading{Failure: failure}
	}
	var trimmed []configv1.ClusterOperator
	for _, summary := range answer.Items {
		for _, condition := range summary.Status.Conditions {
			if condition.Type == configv1.OperatorUpgradeable && condition.Status != configv1.ConditionTrue {
				trimmed = append(trimmed, configv1.ClusterOperator{
					ObjectMeta: metav1.ObjectMeta{Name: summary.Metadata.Name},
					Status:     configv1.ClusterOperatorStatus{Conditions: []configv1.ClusterOperatorStatusCondition{{Type: condition.Type, Status: condition.Status}}},
				})
			}
		}
	}
	names := upgrade.BlockingOperators(trimmed)
	return Reading{Apply: func(f *Facts) { f.BlockingOperators = names }}
}
