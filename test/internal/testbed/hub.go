// Package testbed runs the real binary against a real hub API server, under the shipped RBAC.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
)

// Where config/hub puts the agent and the watchdog.
const (
	AgentNamespace  = "spokewatch"
	AgentAccount    = "spokewatch-hub"
	WatchdogAccount = "spokewatch-watchdog"
)

// Hub is an API server with Hive's CRDs and the shipped manifests.
type Hub struct {
	*controlplane.ControlPlane
	// AgentKubeconfig is the path of a kubeconfig with only the agent's rights.
	AgentKubeconfig string

	audit  auditLog
	agents sceneAgents
}

// StartHub applies config/hub. With OCM's CRDs it applies config/hub-ocm instead.
func StartHub(ctx context.Context, moreCRDs ...controlplane.CRDs) (*Hub, error) {
	overlay := "hub"
	if slices.Contains(moreCRDs, controlplane.OCMCRDs) {
		overlay = "hub-ocm"
	}
	return StartHubFrom(ctx, overlay, append(moreCRDs, controlplane.HiveCRDs)...)
}

// StartHubFrom applies an overlay in config/ to a server that has only the CRDs given.
func StartHubFrom(ctx context.Context, overlay string, crds ...controlplane.CRDs) (*Hub, error) {
	dir, err := os.MkdirTemp("", "spokewatch-audit-")
	if err != nil {
		return nil, err
	}
	h := &Hub{audit: auditLog{path: filepath.Join(dir, "audit.log")}}
	if err := h.start(ctx, overlay, crds); err != nil {
		return nil, errors.Join(err, h.Stop())
	}
	return h, nil
}

func (h *Hub) start(ctx context.Context, overlay string, crds []controlplane.CRDs) error {
	flags, err := h.audit.prepare()
	if err != nil {
		return err
	}
	h.ControlPlane, err = controlplane.Start(controlplane.Options{CRDs: crds, Flags: flags})
	if err != nil {
		return err
	}
	if err := h.install(ctx, overlay); err != nil {
		return err
	}
	h.AgentKubeconfig, err = h.ServiceAccountKubeconfig(ctx, AgentNamespace, AgentAccount)
	return err
}

// Stop ends the API server and removes its files.
func (h *Hub) Stop() error {
	var err error
	if h.ControlPlane != nil {
		err = h.ControlPlane.Stop()
	}
	return errors.Join(err, os.RemoveAll(filepath.Dir(h.audit.path)))
}

// Register creates a ClusterDeployment, its namespace if need be, and its Secret unless kubeconfig is nil.
func (h *Hub) Register(ctx context.Context, cd *hivev1.ClusterDeployment, kubeconfig []byte) error {
	err := client.IgnoreAlreadyExists(h.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cd.Namespace}}))
	if err == nil && kubeconfig != nil {
		err = h.Client.Create(ctx, fixture.KubeconfigSecret(cd.Namespace, cd.Name, kubeconfig))
	}
	if err == nil {
		err = h.Client.Create(ctx, cd)
	}
	if err != nil {
		return fmt.Errorf("registering %s/%s: %w", cd.Namespace, cd.Name, err)
	}
	return nil
}
