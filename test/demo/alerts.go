package main

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/spokewatch/spokewatch/test/internal/ingress"
)

// credentials returns the admin's kubeconfig, unless the spoke has an alert. It then gets a monitoring Route, with a
// stand-in for Prometheus, and a token, which the Route needs. That is an administrator's, so that enroll works with it too.
func (f *fleet) credentials(ctx context.Context, s *spoke) ([]byte, error) {
	if s.alert == "" {
		return s.server.AdminKubeconfig(), nil
	}
	stack, err := f.router.Expose(ctx, s.server.Client, s.name)
	if err != nil {
		return nil, err
	}
	stack.Serve(ingress.Firing(ingress.Watchdog, ingress.Critical(s.alert)))
	all := []string{"*"}
	return ingress.TokenKubeconfig(ctx, s.server, "demo-admin", []rbacv1.PolicyRule{
		{APIGroups: all, Resources: all, Verbs: all}, {NonResourceURLs: all, Verbs: all},
	})
}

// showAlert shows a cluster whose API objects are all in order.
func (f *fleet) showAlert(ctx context.Context, s *spoke) error {
	step("Only an alert holds " + s.name + " back")
	return f.refused(ctx, "check", s.name, "-n", namespace)
}
