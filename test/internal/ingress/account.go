package ingress

import (
	"context"
	"errors"
	"os"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/test/internal/controlplane"
)

// TokenKubeconfig makes a service account with only these rights, and returns a kubeconfig with its token.
func TokenKubeconfig(ctx context.Context, spoke *controlplane.ControlPlane, name string, rules []rbacv1.PolicyRule) ([]byte, error) {
	const namespace = "default"
	err := errors.Join(
		spoke.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}),
		spoke.Client.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}),
		spoke.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
		}))
	if err != nil {
		return nil, err
	}
	path, err := spoke.ServiceAccountKubeconfig(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}
