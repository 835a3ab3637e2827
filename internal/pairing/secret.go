package pairing

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SecretName is the value of --credentials-secret, by which enroll and the agent find the same Secret.
type SecretName string

const namePlaceholder = "{name}"

// For returns the name of one cluster's Secret.
func (s SecretName) For(cluster string) string {
	return strings.ReplaceAll(string(s), namePlaceholder, cluster)
}

// Fixed reports whether every cluster's Secret has the same name.
func (s SecretName) Fixed() bool { return s != "" && !strings.Contains(string(s), namePlaceholder) }

// The label that marks what enroll has made, and so may overwrite and delete.
const (
	ManagerLabel = "app.kubernetes.io/managed-by"
	Enroll       = "spokewatch-enroll"
)

// Keeper is who renews the credentials in a Secret.
type Keeper int

// The keepers.
const (
	SomeoneElse Keeper = iota
	EnrollCommand
	ManagedServiceAccount
)

// KeeperOf looks for the add-on first, since that takes over a Secret that enroll has made.
func KeeperOf(secret *metav1.ObjectMeta) Keeper {
	switch {
	case secret.Labels["authentication.open-cluster-management.io/is-managed-serviceaccount"] == "true",
		slices.ContainsFunc(secret.OwnerReferences, func(o metav1.OwnerReference) bool { return o.Kind == "ManagedServiceAccount" }):
		return ManagedServiceAccount
	case secret.Labels[ManagerLabel] == Enroll:
		return EnrollCommand
	}
	return SomeoneElse
}
