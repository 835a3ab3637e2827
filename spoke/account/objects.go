package account

import (
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spokewatch/spokewatch/internal/observe/source"
)

// Name is that of the service account, of its namespace, and of its ClusterRole and binding.
const Name = "spokewatch-reader"

// An object without this label belongs to someone else, and is neither changed nor deleted.
const ownerLabel, ownerValue = "app.kubernetes.io/name", "spokewatch"

const (
	namespacePath = "/api/v1/namespaces/" + Name
	accountPath   = namespacePath + "/serviceaccounts/" + Name
	rbacPath      = "/apis/rbac.authorization.k8s.io/v1"
)

// part is one of the objects that make up the account.
type part struct {
	path   string
	object runtime.Object
}

func (p part) String() string { return p.object.GetObjectKind().GroupVersionKind().Kind + " " + Name }

// parts are in the order of their creation.
func parts() []part {
	core := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	rbac := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	named := metav1.ObjectMeta{Name: Name, Labels: map[string]string{ownerLabel: ownerValue}}
	namespaced := named
	namespaced.Namespace = Name
	return []part{
		{namespacePath, &corev1.Namespace{TypeMeta: core("Namespace"), ObjectMeta: named}},
		{accountPath, &corev1.ServiceAccount{TypeMeta: core("ServiceAccount"), ObjectMeta: namespaced, AutomountServiceAccountToken: new(false)}},
		{rbacPath + "/clusterroles/" + Name, &rbacv1.ClusterRole{TypeMeta: rbac("ClusterRole"), ObjectMeta: named, Rules: source.Rights()}},
		{rbacPath + "/clusterrolebindings/" + Name, &rbacv1.ClusterRoleBinding{
			TypeMeta: rbac("ClusterRoleBinding"), ObjectMeta: named,
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: Name, Name: Name}},
		}},
	}
}
