package quorum

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"

	operatorv1 "github.com/openshift/api/operator/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

const (
	membersCondition = "EtcdMembersAvailable"
	frozenCondition  = "EtcdMembersControllerDegraded"
)

// Operator is what the etcd operator reports in its Etcd object.
type Operator struct {
	// Members is 0 when the counts could not be read.
	Members int
	Healthy int
	// CountsFrozen is true while the controller that keeps the counts is degraded.
	CountsFrozen   bool
	RollingOut     bool
	UnsafeOverride bool
}

// ReadOperator reads the Etcd object. It fails only on an override that the operator cannot read either.
func ReadOperator(object *operatorv1.Etcd) (Operator, error) {
	override, err := unsafeOverride(object.Spec.UnsupportedConfigOverrides.Raw)
	if err != nil {
		return Operator{}, err
	}
	latest := object.Status.LatestAvailableRevision
	operator := Operator{
		UnsafeOverride: override,
		RollingOut: latest == 0 || slices.ContainsFunc(object.Status.NodeStatuses, func(node operatorv1.NodeStatus) bool {
			return node.CurrentRevision != latest
		}),
	}
	for _, condition := range object.Status.Conditions {
		switch condition.Type {
		case membersCondition:
			// Only the text tells: with fencing the condition is True even at 1 of 2.
			operator.Healthy, operator.Members = parseMemberCounts(condition.Message)
		case frozenCondition:
			operator.CountsFrozen = condition.Status == operatorv1.ConditionTrue
		}
	}
	return operator, nil
}

var memberCountsPattern = regexp.MustCompile(`^(\d{1,4})(?: of (\d{1,4}))? members are available(?:$|,)`)

func parseMemberCounts(message string) (healthy, total int) {
	match := memberCountsPattern.FindStringSubmatch(message)
	if match == nil {
		return 0, 0
	}
	healthy, _ = strconv.Atoi(match[1]) // The pattern admits only numbers that fit.
	total = healthy
	if match[2] != "" {
		total, _ = strconv.Atoi(match[2])
	}
	if healthy > total {
		return 0, 0
	}
	return healthy, total
}

func unsafeOverride(overrides []byte) (bool, error) {
	if len(overrides) == 0 {
		return false, nil
	}
	var settings struct {
		Unsafe json.RawMessage `json:"useUnsupportedUnsafeNonHANonProductionUnstableEtcd"`
	}
	if kjson.Unmarshal(overrides, &settings) != nil {
		return false, errors.New("spec.unsupportedConfigOverrides is not an object")
	}
	var quoted *string
	if json.Unmarshal(settings.Unsafe, &quoted) != nil || quoted == nil {
		// Like the operator, ignore a value that is neither a string nor a boolean.
		return string(settings.Unsafe) == "true", nil
	}
	value, err := strconv.ParseBool(*quoted)
	if err != nil {
		return false, errors.New("useUnsupportedUnsafeNonHANonProductionUnstableEtcd in spec.unsupportedConfigOverrides is neither true nor false")
	}
	return value, nil
}
