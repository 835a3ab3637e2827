package pairing

import "strings"

// SecretName is the value of --credentials-secret, by which enroll and the agent find the same Secret.
type SecretName string

const namePlaceholder = "{name}"

// For returns the name of one cluster's Secret.
func (s SecretName) For(cluster string) string {
	return strings.ReplaceAll(string(s), namePlaceholder, cluster)
}

// Fixed reports whether every cluster's Secret has the same name.
func (s SecretName) Fixed() bool { return s != "" && !strings.Contains(string(s), namePlaceholder) }
