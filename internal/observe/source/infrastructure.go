package source

import (
	"context"

	configv1 "github.com/openshift/api/config/v1"
	configclient "github.com/openshift/client-go/config/clientset/versioned/typed/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// Infrastructure tells the control plane's topology and the platform, which almost never change.
var Infrastructure = &Source{
	Name:     "Infrastructure",
	Required: true,
	Rights:   mayGet("config.openshift.io", "infrastructures", infrastructureName),
	Probe:    probeInfrastructure,
	Reread:   readInfrastructure,
}

const infrastructureName = "cluster"

// probeInfrastructure decodes only enough to see that the facts stand: the platform never changes.
// Probes are most of the requests at rest, and the typed client would make each far more costly.
func probeInfrastructure(ctx context.Context, conn *remote.Conn, known Facts) Reading {
	type outline struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Status struct {
			Topology configv1.TopologyMode `json:"controlPlaneTopology"`
		} `json:"status"`
	}
	object, failure := remote.Get[outline](ctx, conn, remote.Request{Path: "/apis/config.openshift.io/v1/infrastructures/" + infrastructureName})
	if failure == nil && (object.Metadata.Name != infrastructureName || object.Status.Topology != known.Topology) {
		return readInfrastructure(ctx, conn)
	}
	return Reading{Failure: failure}
}

func readInfrastructure(ctx context.Context, conn *remote.Conn) Reading {
	infrastructure, failure := remote.Typed(ctx, conn, configclient.NewForConfigAndClient,
		func(ctx context.Context, client *configclient.ConfigV1Client) (*configv1.Infrastructure, error) {
			return client.Infrastructures().Get(ctx, infrastructureName, metav1.GetOptions{})
		})
	if failure != nil {
		return Reading{Failure: failure}
	}
	if infrastructure.Name != infrastructureName {
		return failed(remote.Garbled, "")
	}
	topology, platform := infrastructure.Status.ControlPlaneTopology, configv1.PlatformType("")
	if status := infrastructure.Status.PlatformStatus; status != nil {
		platform = status.Type
	}
	return Reading{Apply: func(f *Facts) { f.Topology, f.Platform = topology, platform }}
}
