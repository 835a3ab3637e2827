package quorum

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/spokewatch/spokewatch/internal/yamlcheck"
	"github.com/spokewatch/spokewatch/pkg/etcd"
)

// Install is the shape of a control plane that is not running yet.
type Install struct {
	ControlPlaneReplicas int
	ArbiterReplicas      int
	BootstrapInPlace     bool
	// Delayed is true for an assisted install, whose bootstrap host later joins the control plane.
	Delayed bool
}

// DecideInstall recommends the strategy for a cluster that is being installed.
func DecideInstall(install Install) etcd.Status {
	var status etcd.Status
	switch {
	case install.BootstrapInPlace && install.ControlPlaneReplicas == 1:
		status = recommend(etcd.BootstrapInPlace, "The only control-plane node bootstraps itself.")
	case install.ControlPlaneReplicas == 2 && install.ArbiterReplicas == 0:
		status = recommendTwoNode(install.Delayed)
	case install.ControlPlaneReplicas == 1 && !install.Delayed:
		status = recommend(etcd.Unsafe, "A single control-plane node has no quorum to protect.")
	default:
		status = recommendHA(install.Delayed)
	}
	status.Defragmentation = install.ControlPlaneReplicas > 1
	status.Reasoning += " This follows from the install's settings; the cluster has not been read yet."
	noteDefragmentation(&status)
	return status
}

// installConfig has the installer's own shape, and is decoded with the same libraries. So a key may
// be in any letter case, and a null is the same as no key.
type installConfig struct {
	ControlPlane     *machinePool `json:"controlPlane"`
	Arbiter          *machinePool `json:"arbiter"`
	BootstrapInPlace *struct{}    `json:"bootstrapInPlace"`
}

type machinePool struct {
	Replicas *int `json:"replicas"`
}

func (p *machinePool) replicasOr(fallback int) int {
	if p == nil || p.Replicas == nil {
		return fallback
	}
	return *p.Replicas
}

// ParseInstallConfig reads the counts from an install-config.yaml of at most 512 KiB, as the
// installer would. The file may hold credentials, so no error quotes it.
func ParseInstallConfig(data []byte) (Install, error) {
	if err := yamlcheck.Check(data); err != nil {
		return Install{}, fmt.Errorf("it %w", err)
	}
	document, err := yaml.YAMLToJSON(data)
	if err != nil {
		return Install{}, errors.New("it is not valid YAML")
	}
	if !strings.HasPrefix(string(document), `{"`) {
		return Install{}, errors.New("it is empty, or not a YAML mapping")
	}
	var config installConfig
	var mistyped string
	err = json.Unmarshal(document, &config)
	if wrongType, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		mistyped, _, _ = strings.Cut(wrongType.Field, ".")
	}
	install := Install{
		ControlPlaneReplicas: config.ControlPlane.replicasOr(3),
		ArbiterReplicas:      config.Arbiter.replicasOr(0),
		BootstrapInPlace:     config.BootstrapInPlace != nil,
	}
	switch {
	case mistyped == "arbiter" || install.ArbiterReplicas < 0:
		return Install{}, errors.New("arbiter.replicas is not a whole number of at least 0")
	case mistyped == "bootstrapInPlace":
		return Install{}, errors.New("bootstrapInPlace is not a mapping")
	case err != nil || install.ControlPlaneReplicas < 1:
		return Install{}, errors.New("controlPlane.replicas is not a whole number of at least 1")
	}
	return install, nil
}
