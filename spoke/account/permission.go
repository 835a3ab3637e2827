package account

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/spokewatch/spokewatch/internal/observe/source"
)

// PermissionName is that of the ClusterPermission. The spoke's ClusterRole and binding take it too, so it differs from Name.
const PermissionName = "spokewatch-managed-reader"

// Permission is the spec of a ClusterPermission, by which Open Cluster Management grants rights on a spoke.
type Permission struct {
	ClusterRole struct {
		Rules []rbacv1.PolicyRule `json:"rules"`
	} `json:"clusterRole"`
	ClusterRoleBinding struct {
		Subject rbacv1.Subject `json:"subject"`
	} `json:"clusterRoleBinding"`
}

// PermissionFor gives a ManagedServiceAccount the rights of the account that Grant makes.
func PermissionFor(managedServiceAccount string) (p Permission) {
	p.ClusterRole.Rules = source.Rights()
	p.ClusterRoleBinding.Subject = rbacv1.Subject{APIGroup: "authentication.open-cluster-management.io", Kind: "ManagedServiceAccount", Name: managedServiceAccount}
	return p
}
