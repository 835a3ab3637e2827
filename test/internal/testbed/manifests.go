package testbed

import (
	"context"

	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/program"
)

// install creates the objects of an overlay in config/. It uses kubectl's library and not kubectl,
// so that the demo need not build that. test/install applies the same overlays with the real one.
func (h *Hub) install(ctx context.Context, overlay string) error {
	return resource.NewLocalBuilder().Unstructured().
		FilenameParam(false, &resource.FilenameOptions{Kustomize: program.InRepo("config", overlay)}).
		Do().Visit(func(info *resource.Info, err error) error {
		if err != nil {
			return err
		}
		return h.Client.Create(ctx, info.Object.(client.Object), client.FieldValidation("Strict"))
	})
}
