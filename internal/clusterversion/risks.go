package clusterversion

import (
	"maps"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/text"
)

const (
	// A real release has had about a dozen risks at most. Each is looked for in a message of up to 32 KiB.
	maxRisksSought, maxRiskMessageBytes = 64, 32 << 10
)

// ruledOutEverywhere has the risks that the cluster has found not to apply to it, which it lists from 4.22.
func ruledOutEverywhere(status configv1.ClusterVersionStatus) map[string]bool {
	ruledOut := map[string]bool{}
	for _, risk := range status.ConditionalUpdateRisks {
		ruledOut[risk.Name] = meta.IsStatusConditionFalse(risk.Conditions, "Applies")
	}
	return ruledOut
}

// riskNames lists the risks of a release that apply to the cluster, or may.
func riskNames(update configv1.ConditionalUpdate, ruledOut map[string]bool) []string {
	applies := map[string]bool{}
	for _, name := range update.RiskNames {
		applies[name] = !ruledOut[name]
	}
	message, complete := explanation(update)
	for _, risk := range update.Risks {
		if own := meta.FindStatusCondition(risk.Conditions, "Applies"); own != nil {
			applies[risk.Name] = own.Status != metav1.ConditionFalse
		} else {
			applies[risk.Name] = !ruledOut[risk.Name] && (!complete || strings.Contains(message, risk.Message))
		}
	}
	names := map[string]bool{}
	for name, holds := range applies {
		if holds {
			names[text.Name(name)] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// explanation returns the message of the Recommended condition, and whether it is known to quote every risk that applies.
// Before 4.22 a release lists all of its risks, and only that message tells which ones the cluster is exposed to or could
// not evaluate. It is believed only where it has the version operator's form, and agrees with the reason.
func explanation(update configv1.ConditionalUpdate) (message string, complete bool) {
	c := meta.FindStatusCondition(update.Conditions, "Recommended")
	if c == nil || len(update.Risks) > maxRisksSought || len(c.Message) >= maxRiskMessageBytes {
		return "", false
	}
	quoted := 0
	for _, risk := range update.Risks {
		if strings.Contains(c.Message, risk.Message+" "+risk.URL) || strings.Contains(c.Message, risk.Name+" description: "+risk.Message) {
			quoted++
		} else if risk.Name == c.Reason {
			return "", false
		}
	}
	return c.Message, quoted > 1 || quoted == 1 && c.Reason != "MultipleReasons"
}
