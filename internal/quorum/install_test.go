package quorum_test

import (
	"strings"
	"testing"

	"github.com/spokewatch/spokewatch/internal/quorum"
)

func TestAnInstallConfigReadsAsTheInstallerReadsIt(t *testing.T) {
	const oneNode = "controlPlane: {replicas: 1}\n"
	for config, want := range map[string]quorum.Install{
		oneNode + "BootstrapInPlace: {InstallationDisk: /dev/sda}":        {ControlPlaneReplicas: 1, BootstrapInPlace: true},
		oneNode + "bootstrapinplace: {}":                                  {ControlPlaneReplicas: 1, BootstrapInPlace: true},
		oneNode + "bootstrapInPlace:":                                     {ControlPlaneReplicas: 1},
		oneNode + "bootstrapInPlace: null":                                {ControlPlaneReplicas: 1},
		oneNode + "bootstrapInPlace:\n#  installationDisk: /dev/sda":      {ControlPlaneReplicas: 1},
		"controlplane: {replicas: 2}":                                     {ControlPlaneReplicas: 2},
		"controlPlane: {Replicas: 2}\nARBITER: {REPLICAS: 1}":             {ControlPlaneReplicas: 2, ArbiterReplicas: 1},
		"controlPlane: {replicas: }\narbiter:":                            {ControlPlaneReplicas: 3},
		"compute: [&pool {replicas: 2}]\ncontrolPlane: *pool":             {ControlPlaneReplicas: 2},
		"compute: [&pool {replicas: 5}]\ncontrolPlane: {<<: *pool, a: b}": {ControlPlaneReplicas: 5},
	} {
		if got, err := quorum.ParseInstallConfig([]byte(config)); got != want || err != nil {
			t.Errorf("%q: got %+v and %v, want %+v", config, got, err, want)
		}
	}
}

func TestInstallConfigsThatAreRefused(t *testing.T) {
	for want, config := range map[string]string{
		"bootstrapInPlace is not a mapping": "BootstrapInPlace: false",
		"controlPlane.replicas":             "CONTROLPLANE: {Replicas: three}",
		"arbiter.replicas":                  "Arbiter: [{replicas: 1}]",
		"aliases":                           "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a,", 10_000) + "]",
	} {
		if got, err := quorum.ParseInstallConfig([]byte(config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %+v and %v, want %q", got, err, want)
		}
	}
}
