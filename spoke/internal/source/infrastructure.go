package source

import (
	"context"

	configv1 "github.com/openshift/api/config/v1"
	configclient "github.com/openshift/client-go/config/clientset/versioned/typed/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

// Infrastructure tells the control plane's topology and the platform, which almost never change.
var Infrastructure = &Source{
	Name:     "Infrastructure",
	Required: true,
	Probe:    true,
	Reread:   readInfrastructure,
}

func readInfrastructure(ctx context.Context, conn *remote.Conn) Reading {
	const name = "cluster"
	infrastructure, failure := remote.Typed(ctx, conn, configclient.NewForConfigAndClient,
		func(ctx context.Context, client *configclient.ConfigV1Client) (*configv1.Infrastructure, error) {
			return client.Infrastructures().Get(ctx, name, metav1.GetOptions{})
		})
	if failure != nil {
		return Reading{Failure: failure}
	}
	if infrastructure.Name != name {
		return failed(remote.Garbled, "")
	}
	topology, platform := infrastructure.Status.ControlPlaneTopology, configv1.PlatformType("")
	if status := infrastructure.Status.PlatformStatus; status != nil {
		platform = status.Type
	}
	return Reading{Apply: func(f *Facts) { f.Topology, f.Platform = topology, platform }}
}
