package main

import (
	"cmp"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
)

// noClusterError says why a kubeconfig leads nowhere. client-go calls each of these cases empty.
func noClusterError(loader clientcmd.ClientConfig, contextFlag, adviceIfEmpty string) error {
	raw, _ := loader.RawConfig() // It has just been loaded.
	name := cmp.Or(contextFlag, raw.CurrentContext)
	cause := adviceIfEmpty
	switch context := raw.Contexts[name]; {
	case context != nil:
		cause = fmt.Sprintf("context %q names cluster %q, for which the kubeconfig has no server", name, context.Cluster)
	case len(raw.Contexts) > 0:
		cause = "the kubeconfig has no current context; pass --context"
	}
	return fmt.Errorf("no cluster to connect to: %s", cause)
}
