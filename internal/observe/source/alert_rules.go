package source

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// watchdog always fires, so an answer without it is not from a monitoring stack that works.
	watchdog = "Watchdog"
	critical = "critical"
	// platformNamespaces also matches an alert that has none.
	platformNamespaces = "|default|openshift.*|kube-.*"
)

var inPlatform = regexp.MustCompile("^(?:" + platformNamespaces + ")$")

// updateWarnings are those that `oc adm upgrade recommend` objects to in any namespace, less repeatedCauses.
var updateWarnings = []string{
	"KubeContainerWaiting",
	"KubeNodeReadinessFlapping",
	"KubeletHealthState",
	"VMCannotBeEvicted",
	"VirtHandlerDaemonSetRolloutFailing",
}

// repeatedCauses say only what another cause does. If they counted, accepting that cause would not be enough.
var repeatedCauses = []string{
	"ClusterOperatorDegraded",
	"ClusterOperatorDown",
	"ClusterVersionOperatorDown",
	"KubeNodeNotReady",
	"KubeNodeUnreachable",
	"PodDisruptionBudgetAtLimit",
	"PodDisruptionBudgetLimit",
}

// alertLabels are those of a series of ALERTS that are read.
type alertLabels struct {
	Name      string `json:"alertname"`
	State     string `json:"alertstate"`
	Namespace string `json:"namespace"`
	Severity  string `json:"severity"`
	Precheck  string `json:"openShiftUpdatePrecheck"`
}

// counts alone decides which alerts hold an update back.
func (a *alertLabels) counts() bool {
	if a.State != "firing" || slices.Contains(repeatedCauses, a.Name) {
		return false
	}
	return reads(a.Severity, critical) && inPlatform.MatchString(a.Namespace) || slices.Contains(updateWarnings, a.Name) || reads(a.Precheck, "true")
}

// isWatchdog is not fooled by a user's alert of that name, which another Prometheus evaluates.
func (a *alertLabels) isWatchdog() bool {
	return a.Name == watchdog && a.State == "firing" && inPlatform.MatchString(a.Namespace)
}

// reads compares a label as people write them.
func reads(value, want string) bool { return strings.EqualFold(strings.TrimSpace(value), want) }

// alertQuery only keeps the answer small: it has one row for all the pods or nodes of an alert, and none for
// most alerts that cannot count. It must select all that counts and isWatchdog accept.
var alertQuery = fmt.Sprintf(`max by (alertname, alertstate, namespace, severity, openShiftUpdatePrecheck) (`+
	`ALERTS{alertstate="firing", severity=~"(?i).*%s.*", namespace=~%q} or `+
	`ALERTS{alertstate="firing", alertname=~"%s|%s"} or `+
	`ALERTS{alertstate="firing", openShiftUpdatePrecheck!=""})`,
	critical, platformNamespaces, watchdog, strings.Join(updateWarnings, "|"))
