package etcd

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// An install-config is a few KB, or about 250 KB with a whole system's trust bundle in it.
const maxInstallConfigBytes = 512 << 10

// Install is the shape of a control plane that is not running yet.
type Install struct {
	ControlPlaneReplicas int
	ArbiterReplicas      int
	BootstrapInPlace     bool
	// Delayed is true for an assisted install, whose bootstrap host later joins the control plane.
	Delayed bool
}

// DecideInstall recommends the strategy for a cluster that is being installed.
func DecideInstall(install Install) Status {
	var status Status
	switch {
	case install.BootstrapInPlace && install.ControlPlaneReplicas == 1:
		status = recommend(BootstrapInPlace, "The only control-plane node bootstraps itself.")
	case install.ControlPlaneReplicas == 2 && install.ArbiterReplicas == 0:
		status = recommendTwoNode(install.Delayed)
	case install.ControlPlaneReplicas == 1 && !install.Delayed:
		status = recommend(Unsafe, "A single control-plane node has no quorum to protect.")
	default:
		status = recommendHA(install.Delayed)
	}
	status.Defragmentation = install.ControlPlaneReplicas > 1
	status.Reasoning += " This follows from the install's settings; the cluster has not been read yet."
	return status
}

var yamlLinePattern = regexp.MustCompile(`^yaml: (line \d+):`)

// ParseInstallConfig reads the counts from an install-config.yaml of at most 512 KiB.
// The file may hold credentials, so no error quotes it.
func ParseInstallConfig(data []byte) (Install, error) {
	if len(data) > maxInstallConfigBytes {
		return Install{}, fmt.Errorf("it is larger than the limit of %d KiB", maxInstallConfigBytes>>10)
	}
	document, err := yaml.YAMLToJSON(data)
	if err != nil {
		if match := yamlLinePattern.FindStringSubmatch(err.Error()); match != nil {
			return Install{}, fmt.Errorf("it is not valid YAML near %s", match[1])
		}
		return Install{}, errors.New("it is not valid YAML")
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(document, &fields) != nil || len(fields) == 0 {
		return Install{}, errors.New("it is empty, or not a YAML mapping")
	}
	install := Install{}
	_, install.BootstrapInPlace = fields["bootstrapInPlace"]
	var ok bool
	if install.ControlPlaneReplicas, ok = poolReplicas(fields["controlPlane"], 3); !ok || install.ControlPlaneReplicas < 1 {
		return Install{}, errors.New("controlPlane.replicas is not a whole number of at least 1")
	}
	if install.ArbiterReplicas, ok = poolReplicas(fields["arbiter"], 0); !ok || install.ArbiterReplicas < 0 {
		return Install{}, errors.New("arbiter.replicas is not a whole number of at least 0")
	}
	return install, nil
}

func poolReplicas(pool json.RawMessage, fallback int) (replicas int, ok bool) {
	settings := struct {
		Replicas int `json:"replicas"`
	}{fallback}
	ok = len(pool) == 0 || kjson.Unmarshal(pool, &settings) == nil
	return settings.Replicas, ok
}
